use std::f64::consts::LOG2_10;

const MANTISSA_BITS: i64 = 52;

/// Zeroes the bits of a number that so many decimals do not need, which helps compression.
#[inline]
pub fn quantize(value: f64, decimals: i64) -> f64 {
    if !value.is_finite() {
        return value;
    }
    let exponent = (value.abs().to_bits() >> MANTISSA_BITS).cast_signed() - 1023;
    // One more bit keeps the error below half of the last decimal.
    let fraction_bits = (decimals.clamp(-400, 400) as f64 * LOG2_10).ceil() as i64 + 1;
    let kept = (exponent + fraction_bits).clamp(1, MANTISSA_BITS);
    f64::from_bits(value.to_bits() & (u64::MAX << (MANTISSA_BITS - kept)))
}
