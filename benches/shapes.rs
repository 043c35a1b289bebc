//! Made-up shapes for the benchmarks.

use std::f64::consts::TAU;

use datafusion_spatial_geometry::Geometry;
use fastrand::Rng;

/// A valid polygon with a ragged edge, just under one unit across.
pub fn blob(rng: &mut Rng, [x, y]: [f64; 2], vertices: usize) -> Geometry {
    let corners: Vec<String> = (0..vertices)
        .map(|vertex| {
            let (sin, cos) = (TAU * vertex as f64 / vertices as f64).sin_cos();
            let radius = 0.5 - rng.f64() * 2.0 / vertices as f64;
            format!("{} {}", x + radius * cos, y + radius * sin)
        })
        .collect();
    let text = format!("POLYGON(({},{}))", corners.join(","), corners[0]);
    text.parse().unwrap()
}
