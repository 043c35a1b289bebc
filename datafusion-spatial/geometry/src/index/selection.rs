//! Narrowing down the points of a chunk without branches.

/// The most points that are looked up together. Their scratch space stays in the first cache.
pub(super) const CHUNK: usize = 512;

/// Some of the points of a chunk.
pub(super) struct Selection {
    points: [u16; CHUNK],
    pub len: usize,
}

impl Selection {
    pub fn new() -> Self {
        Self {
            points: [0; CHUNK],
            len: 0,
        }
    }

    /// Which points pass is unpredictable, so it writes each and counts those that do.
    #[inline]
    pub fn keep(&mut self, points: impl Iterator<Item = usize>, passes: impl Fn(usize) -> bool) {
        let mut len = 0;
        for point in points {
            self.points[len % CHUNK] = point as u16;
            len += usize::from(passes(point));
        }
        self.len = len;
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.points[..self.len]
            .iter()
            .map(|&point| usize::from(point) % CHUNK)
    }
}
