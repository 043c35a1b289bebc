//! The exact nearest neighbours of any shape, in the plane or on the globe.
//!
//! Boxes are visited [nearest first](BoxTree::visit_nearest), and a shape is measured only if its box is no farther than the
//! k-th best distance so far. The measure is that of [`crate::algorithm::distance`] or
//! [`crate::geography::measure::distance`], to the last bit. An index serves any number of threads; each
//! brings its own [`Search`], which allocates nothing once it has grown.

mod best;
mod metric;

#[cfg(test)]
mod tests;

use std::cmp::Ordering;
use std::sync::OnceLock;

use best::Best;
pub use best::Neighbour;
pub use metric::{Metric, Site};

use crate::algorithm::box_tree::{BoxTree, Extent, Frontier, Ranks};
use crate::cancel::checkpoint;

/// A query goes through the sites whose boxes meet its own in the order of ties, so that it need not
/// measure them all, once it has touched this many more than it wants rows, or missed this many.
const MAX_SPARE_TOUCHED: usize = 8;
const MAX_MISSED: usize = 64;

/// Sites, each with the rows that lie there. Many rows at one site cost one measurement.
pub struct NearestIndex {
    metric: Metric,
    sites: Vec<Site>,
    /// Where the rows of each site start in `rows`, and where the last end.
    starts: Vec<u32>,
    rows: Vec<u32>,
    tree: Tree,
    /// The sites' ranks in the order of ties, made for the first query that touches many.
    ranks: OnceLock<Ranks>,
}

enum Tree {
    /// Every site is measured.
    None,
    Plane(BoxTree<2>),
    Globe(BoxTree<3>),
}

/// What a search asks for.
struct Request<'a, T> {
    query: &'a Site,
    extent: Extent<3>,
    count: usize,
    reach: f64,
    ties: &'a T,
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
    /// So many `threads` may build the tree. With none there is no tree: this is then the plain twin
    /// that measures every site.
    pub fn new(metric: Metric, sites: Vec<Site>, rows: &[(u32, u32)], threads: usize) -> Self {
        let mut starts = vec![0; sites.len() + 1];
        for &(site, _) in rows {
            starts[site as usize + 1] += 1;
        }
        for site in 0..sites.len() {
            starts[site + 1] += starts[site];
        }
        let boxes = sites
            .iter()
            .map(|site| site.extent().unwrap_or(Extent::EMPTY));
        let tree = match metric {
            _ if threads == 0 => Tree::None,
            Metric::Plane => {
                let boxes: Vec<_> = boxes.map(first_axes).collect();
                Tree::Plane(BoxTree::sorted_on(threads, &boxes))
            }
            Metric::Globe(_) => Tree::Globe(BoxTree::sorted_on(threads, &Vec::from_iter(boxes))),
        };
        Self {
            metric,
            tree,
            ranks: OnceLock::new(),
            starts,
            rows: rows.iter().map(|&(_, row)| row).collect(),
            sites,
        }
    }

    /// The most that building takes for each site, besides [`Site::memory_size`].
    pub const BUILD_BYTES_PER_SITE: usize = 144;

    /// The rows of all sites.
    pub fn rows(&self) -> &[u32] {
        &self.rows
    }

    /// Bytes on the heap, with those of the ranks, whether or not they are made yet.
    pub fn memory_size(&self) -> usize {
        let tree = match &self.tree {
            Tree::None => 0,
            Tree::Plane(tree) => tree.memory_size(),
            Tree::Globe(tree) => tree.memory_size(),
        };
        self.sites.iter().map(Site::memory_size).sum::<usize>()
            + size_of_val(&*self.starts)
            + size_of_val(&*self.rows)
            + tree
            + tree / 8
    }

    /// The `count` nearest rows that are at most `reach` away, nearest first.
    ///
    /// An empty shape is near nothing. `ties` orders rows that are equally far, always in the same way.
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
        search.best.start(count, reach);
        let request = Request {
            query,
            extent,
            count,
            reach,
            ties,
        };
        match &self.tree {
            Tree::None => (0..self.sites.len()).for_each(|site| {
                search.measured += 1;
                self.offer(site, &request, &mut search.best);
            }),
            Tree::Plane(tree) => self.search_tree(tree, &request, search),
            Tree::Globe(tree) => self.search_tree(tree, &request, search),
        }
        search.best.finish(ties)
    }

    #[inline]
    fn search_tree<const AXES: usize>(
        &self,
        tree: &BoxTree<AXES>,
        request: &Request<impl Fn(u32, u32) -> Ordering>,
        search: &mut Search,
    ) {
        let Search {
            frontier,
            best,
            measured,
        } = search;
        let extent = first_axes(request.extent);
        let limit = |reach| self.metric.squared_gap_limit(reach);
        let (mut touched, mut missed) = (0_usize, 0);
        let is_crowded = |touched: usize, missed| {
            touched.saturating_sub(request.count) > MAX_SPARE_TOUCHED || missed > MAX_MISSED
        };
        tree.visit_nearest(&extent, limit(request.reach), frontier, |site, gap| {
            *measured += 1;
            match self.offer(site, request, best) {
                true => touched += 1,
                false => missed += usize::from(gap == 0.0),
            }
            (!is_crowded(touched, missed)).then(|| limit(best.reach()))
        });
        if !is_crowded(touched, missed) {
            return;
        }

        // If enough sites are at distance 0, the wanted rows are among those of the first of them.
        let ranks = self
            .ranks
            .get_or_init(|| tree.ranks(&self.rank_sites(request.ties)));
        best.start(request.count, request.reach);
        touched = 0;
        tree.visit_by_rank(&extent, ranks, frontier, |site| {
            *measured += 1;
            touched += usize::from(self.offer(site, request, best));
            touched < request.count
        });
        if touched < request.count {
            tree.visit_nearest(&extent, limit(best.reach()), frontier, |site, gap| {
                if gap > 0.0 {
                    *measured += 1;
                    self.offer(site, request, best);
                }
                Some(limit(best.reach()))
            });
        }
    }

    /// Measures a site and offers its rows. Tells whether the query touches it.
    #[inline]
    fn offer(
        &self,
        site: usize,
        request: &Request<impl Fn(u32, u32) -> Ordering>,
        best: &mut Best,
    ) -> bool {
        let distance = self.metric.distance(request.query, &self.sites[site]);
        if let Some(distance) = distance {
            best.offer(distance, self.rows_of(site), request.ties);
        }
        distance == Some(0.0)
    }

    #[inline]
    fn rows_of(&self, site: usize) -> &[u32] {
        &self.rows[self.starts[site] as usize..self.starts[site + 1] as usize]
    }

    /// The place of each site when they are sorted by their first rows.
    #[cold]
    fn rank_sites(&self, ties: &impl Fn(u32, u32) -> Ordering) -> Vec<u32> {
        let sites = 0..self.sites.len();
        let firsts = sites.filter_map(|site| Some((*self.rows_of(site).first()?, site as u32)));
        let mut firsts: Vec<_> = firsts.collect();
        firsts.sort_unstable_by(|a, b| {
            checkpoint();
            ties(a.0, b.0)
        });
        let mut ranks = vec![u32::MAX; self.sites.len()];
        for (rank, (_, site)) in (0..).zip(firsts) {
            ranks[site as usize] = rank;
        }
        ranks
    }
}

#[inline]
fn first_axes<const AXES: usize>(Extent { min, max }: Extent<3>) -> Extent<AXES> {
    Extent {
        min: std::array::from_fn(|axis| min[axis]),
        max: std::array::from_fn(|axis| max[axis]),
    }
}
