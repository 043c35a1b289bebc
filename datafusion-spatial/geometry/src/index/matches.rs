use crate::algorithm::box_tree::Meetings;

/// Pairs of a probe and an indexed shape that meet the condition, and the work that found them.
#[derive(Debug, Default)]
pub struct Matches {
    pub probes: Vec<u32>,
    pub shapes: Vec<u32>,
    /// The pairs that the index could not rule out.
    pub candidates: usize,
    /// The candidates that were decided by looking at their geometry.
    pub exact_tests: usize,
    /// Scratch space for searching the R-tree.
    pub(super) nearby: Vec<u32>,
    pub(super) meetings: Meetings,
}

#[derive(Clone, Copy)]
pub(super) struct Mark {
    len: usize,
    pub candidates: usize,
    exact_tests: usize,
}

impl Matches {
    pub fn len(&self) -> usize {
        self.probes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.probes.is_empty()
    }

    /// Forgets the pairs and the counts.
    pub fn clear(&mut self) {
        self.rewind(Self::default().mark());
    }

    #[inline]
    pub(super) fn accept_all(&mut self, probe: u32, shapes: &[u32]) {
        self.candidates += shapes.len();
        for &shape in shapes {
            self.probes.push(probe);
            self.shapes.push(shape);
        }
    }

    #[inline]
    pub(super) fn record_test(&mut self, probe: u32, shape: u32, holds: bool) {
        self.candidates += 1;
        self.exact_tests += 1;
        let len = self.len() + usize::from(holds);
        self.probes.push(probe);
        self.shapes.push(shape);
        self.probes.truncate(len);
        self.shapes.truncate(len);
    }

    pub(super) fn mark(&self) -> Mark {
        Mark {
            len: self.len(),
            candidates: self.candidates,
            exact_tests: self.exact_tests,
        }
    }

    pub(super) fn rewind(&mut self, mark: Mark) {
        self.probes.truncate(mark.len);
        self.shapes.truncate(mark.len);
        (self.candidates, self.exact_tests) = (mark.candidates, mark.exact_tests);
    }
}
