//! The overlap of closed boxes, in O(n log n).
//!
//! Neighbours are counted exactly. Depth is probed at a grid of points in each box.

use datafusion_spatial_geometry::{Rect, Xy};

use super::{Depth, Load, Overlap, Span, average_depth};

/// The grids shrink, down to the centre of each box, to stay within this many points in all.
const PROBES: usize = 100_000;
const MAX_GRID_SIDE: usize = 9;

pub(crate) fn overlap(spans: &[Span<Rect>], sizes: &[u64]) -> Overlap {
    let whole = whole_extent(spans);
    let (mut files, mut boxes) = (Vec::new(), Vec::new());
    for (file, span) in spans.iter().enumerate() {
        let (rect, is_uniform) = match *span {
            Span::Nothing => continue,
            Span::Unknown => (whole, false),
            Span::Known(rect) => (clipped(rect, &whole), rect.min == rect.max),
        };
        files.push((file, is_uniform));
        boxes.push((rect, Load::of_file(sizes[file], is_uniform)));
    }

    let side = (PROBES / boxes.len().max(1)).isqrt();
    let side = side.clamp(1, MAX_GRID_SIDE);
    let rects: Vec<_> = boxes.iter().map(|(rect, _)| *rect).collect();
    let probes: Vec<_> = rects.iter().flat_map(|rect| grid(*rect, side)).collect();
    let (met, probed) = (meeting(&boxes, &rects), meeting(&boxes, &probes));

    let each = files.iter().zip(met).zip(probed.chunks(side * side));
    let files = each.map(|((&(file, is_uniform), met), probed)| {
        let mut typical = Load::default();
        for load in probed {
            typical.add(load, 1.0 / probed.len() as f64);
        }
        let depths = probed.iter().map(|load| load.files as usize);
        Depth {
            file,
            is_uniform,
            neighbours: met.files as usize - 1,
            greatest: depths.max().unwrap_or(1),
            typical,
        }
    });
    Overlap {
        files: files.collect(),
        average_depth: average_depth(probed.iter().map(|load| load.files)),
    }
}

/// The box around all bounds that are known. An axis without any is a single value.
fn whole_extent(spans: &[Span<Rect>]) -> Rect {
    let axis = |of: fn(Xy) -> f64| {
        let bounds = spans.iter().flat_map(|span| match span {
            Span::Known(rect) => [of(rect.min), of(rect.max)],
            _ => [f64::NAN; 2],
        });
        let ranges = bounds.filter(|own| own.is_finite()).map(|own| (own, own));
        let hull = ranges.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        hull.unwrap_or_default()
    };
    let (x, y) = (axis(|at| at.x), axis(|at| at.y));
    Rect::new(x.0, y.0, x.1, y.1)
}

fn clipped(rect: Rect, whole: &Rect) -> Rect {
    Rect::around([rect.min, rect.max].map(|corner| inside(corner, whole)))
}

fn inside(point: Xy, rect: &Rect) -> Xy {
    Xy {
        x: point.x.clamp(rect.min.x, rect.max.x),
        y: point.y.clamp(rect.min.y, rect.max.y),
    }
}

/// The centres of `side` by `side` equal cells.
fn grid(rect: Rect, side: usize) -> impl Iterator<Item = Rect> {
    let between = move |low: f64, high: f64, step: usize| {
        let share = (step as f64 + 0.5) / side as f64;
        low * (1.0 - share) + high * share
    };
    (0..side * side).map(move |cell| {
        let x = between(rect.min.x, rect.max.x, cell % side);
        let y = between(rect.min.y, rect.max.y, cell / side);
        Rect::around([inside(Xy { x, y }, &rect)])
    })
}

/// For each window, the sum over the boxes that meet it.
///
/// On one axis those are the boxes that begin by the window's end, less those that end before its
/// beginning. A sweep takes that difference in x, and prefix sums take it in y.
fn meeting(boxes: &[(Rect, Load)], windows: &[Rect]) -> Vec<Load> {
    let mut sums = vec![Load::default(); windows.len()];
    for has_ended in [false, true] {
        let edge = |rect: &Rect| if has_ended { rect.max.x } else { rect.min.x };
        let limit = |window: usize| match has_ended {
            true => windows[window].min.x.next_down(),
            false => windows[window].max.x,
        };
        let mut pending: Vec<_> = boxes.iter().collect();
        pending.sort_unstable_by(|a, b| edge(&b.0).total_cmp(&edge(&a.0)));
        let mut order: Vec<_> = (0..windows.len()).collect();
        order.sort_unstable_by(|&a, &b| limit(a).total_cmp(&limit(b)));

        let mut begun = PrefixSums::new(boxes.iter().map(|(rect, _)| rect.min.y));
        let mut ended = PrefixSums::new(boxes.iter().map(|(rect, _)| rect.max.y));
        let sign = if has_ended { -1.0 } else { 1.0 };
        for window in order {
            while let Some((rect, load)) = pending.pop_if(|next| edge(&next.0) <= limit(window)) {
                begun.add(rect.min.y, load);
                ended.add(rect.max.y, load);
            }
            let Rect { min, max } = windows[window];
            sums[window].add(&begun.up_to(max.y), sign);
            sums[window].add(&ended.up_to(min.y.next_down()), -sign);
        }
    }
    sums
}

/// A Fenwick tree over keys that are known beforehand.
struct PrefixSums {
    keys: Vec<f64>,
    nodes: Vec<Load>,
}

impl PrefixSums {
    fn new(keys: impl Iterator<Item = f64>) -> Self {
        let mut keys: Vec<_> = keys.collect();
        keys.sort_unstable_by(f64::total_cmp);
        let nodes = vec![Load::default(); keys.len()];
        Self { keys, nodes }
    }

    fn add(&mut self, key: f64, load: &Load) {
        let mut node = self.keys.partition_point(|&other| other < key);
        while let Some(sum) = self.nodes.get_mut(node) {
            sum.add(load, 1.0);
            node |= node + 1;
        }
    }

    fn up_to(&self, key: f64) -> Load {
        let mut end = self.keys.partition_point(|&other| other <= key);
        let mut sum = Load::default();
        while end > 0 {
            sum.add(&self.nodes[end - 1], 1.0);
            end &= end - 1;
        }
        sum
    }
}
