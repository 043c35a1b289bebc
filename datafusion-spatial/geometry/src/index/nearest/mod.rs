//! The exact nearest neighbours of any shape, in the plane or on the globe.
//!
//! Boxes are visited nearest first, and a shape is measured only if its box is no farther than the
//! k-th best distance so far. The measure is that of [`crate::algorithm::distance`] or
//! [`crate::geography::measure::distance`], to the last bit. An index serves any number of threads; each
//! brings its own [`Search`], which allocates nothing once it has grown.

mod best;
mod metric;
mod tree;

#[cfg(test)]
mod tests;

use std::cmp::Ordering;

use best::Best;
pub use best::Neighbour;
pub use metric::{Metric, Site};
use tree::{Frontier, WideTree};

/// Sites, each with the rows that lie there. Many rows at one site cost one measurement.
pub struct NearestIndex {
    metric: Metric,
    sites: Vec<Site>,
    /// Where the rows of each site start in `rows`, and where the last end.
    starts: Vec<u32>,
    rows: Vec<u32>,
    /// `None` measures every site.
    tree: Option<WideTree>,
}

/// The working memory of searches.
#[derive(Default)]
pub struct Search {
    frontier: Frontier,
    best: Best,
    /// How many distances have been measured.
    pub measured: usize,
}

impl NearestIndex {
    /// `rows` has a site's position and a row's number, sorted by site and then as ties are to go.
    ///
    /// Without a tree, this is the plain twin that measures every site.
    pub fn new(metric: Metric, sites: Vec<Site>, rows: &[(u32, u32)], with_tree: bool) -> Self {
        let mut starts = vec![0; sites.len() + 1];
        for &(site, _) in rows {
            starts[site as usize + 1] += 1;
        }
        for site in 0..sites.len() {
            starts[site + 1] += starts[site];
        }
        let boxes = (0..).zip(&sites);
        let boxes = boxes.filter_map(|(position, site)| Some((site.extent()?, position)));
        Self {
            metric,
            tree: with_tree.then(|| WideTree::new(metric.axes(), boxes.collect())),
            starts,
            rows: rows.iter().map(|&(_, row)| row).collect(),
            sites,
        }
    }

    /// The most that building takes for each site, besides [`Site::memory_size`].
    pub const BUILD_BYTES_PER_SITE: usize = 136;

    /// The rows of all sites.
    pub fn rows(&self) -> &[u32] {
        &self.rows
    }

    /// Bytes on the heap.
    pub fn memory_size(&self) -> usize {
        self.sites.iter().map(Site::memory_size).sum::<usize>()
            + size_of_val(&*self.starts)
            + size_of_val(&*self.rows)
            + self.tree.as_ref().map_or(0, WideTree::memory_size)
    }

    /// The `count` nearest rows that are at most `reach` away, nearest first.
    ///
    /// An empty shape is near nothing. `ties` orders rows that are equally far.
    pub fn nearest<'s>(
        &self,
        query: &Site,
        count: usize,
        reach: f64,
        ties: &impl Fn(u32, u32) -> Ordering,
        search: &'s mut Search,
    ) -> &'s [Neighbour] {
        let Some(extent) = query.extent().filter(|_| count > 0 && reach >= 0.0) else {
            return &[];
        };
        let best = &mut search.best;
        best.start(count, reach);
        let mut measure = |site: usize| {
            search.measured += 1;
            if let Some(distance) = self.metric.distance(query, &self.sites[site]) {
                let rows = self.starts[site] as usize..self.starts[site + 1] as usize;
                best.offer(distance, &self.rows[rows], ties);
            }
            self.metric.squared_gap_limit(best.reach())
        };
        match &self.tree {
            Some(tree) => {
                let limit = self.metric.squared_gap_limit(reach);
                tree.visit_nearest(&extent, limit, &mut search.frontier, measure);
            }
            None => (0..self.sites.len()).for_each(|site| _ = measure(site)),
        }
        best.finish(ties)
    }
}
