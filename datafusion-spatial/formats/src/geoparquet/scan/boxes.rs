//! Where the rows of one file lie, by every kind of statistics that it may have.

use std::ops::Range;

use arrow_schema::{DataType, Schema};
use datafusion::datasource::listing::PartitionedFile;
use datafusion_spatial_functions::Origin;
use datafusion_spatial_geometry::index::region::Extent;
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};

use super::leaf::{Leaf, Pages, Summary};
use crate::geoparquet::geo_key::{self, EWKB_KEY, GEO_KEY, Whereabouts};
use datafusion_spatial_pruning::{Constraint, LoggedBoxes};

/// A covering is read first if the shapes take at least this many times its bytes.
const CHEAP_COVERING: i64 = 4;

/// A row's box across the antimeridian is taken to leave out at least this many degrees.
const LEAST_GAP: f64 = 90.0;

/// Consecutive rows of one row group, with an extent for each origin.
#[derive(Debug)]
pub struct Span {
    pub group: usize,
    pub rows: Range<usize>,
    pub extents: Vec<Extent>,
    pub is_page: bool,
}

/// The boxes of each origin.
pub struct FileBoxes(Vec<Boxes>);

#[derive(Default)]
struct Boxes {
    sides: Option<Sides>,
    /// The column of WKB or WKT.
    shapes: Option<Leaf>,
    whole_file: Option<[f64; 4]>,
    only_points: bool,
}

/// Columns of numbers whose statistics bound the shapes.
enum Sides {
    /// x and y.
    Coordinates([Leaf; 2]),
    /// xmin, ymin, xmax and ymax.
    Covering([Leaf; 4]),
}

/// A covering that is worth testing before its shapes are read.
pub struct CheapCovering {
    pub origin: usize,
    pub sides: [Leaf; 4],
    pub only_points: bool,
}

/// What a constraint comes to in a file, given the SRIDs that the log or the footer vouches for.
pub(super) fn in_file(
    constraint: &Constraint,
    table: &Schema,
    file: &PartitionedFile,
    footer: Option<&ParquetMetaData>,
) -> Constraint {
    constraint.in_file(table, &|column| {
        // GeoParquet's values are ISO WKB, which carries none.
        let of_geoparquet = || whereabouts(footer?, GEO_KEY, column).map(|_| vec![0]);
        LoggedBoxes::srids(file, column).or_else(of_geoparquet)
    })
}

fn whereabouts(footer: &ParquetMetaData, key: &str, column: &str) -> Option<Whereabouts> {
    let mut keys = footer.file_metadata().key_value_metadata()?.iter();
    geo_key::whereabouts(keys.find(|own| own.key == key)?.value.as_ref()?, column)
}

impl FileBoxes {
    /// `table` has the columns that the table expects of its files.
    pub fn new(
        footer: &ParquetMetaData,
        table: &Schema,
        origins: &[Origin],
        trusts_bbox: bool,
    ) -> Self {
        let boxes = origins.iter().map(|origin| match *origin {
            Origin::Shapes(column) => (table.fields().get(column))
                .map(|field| Boxes::of_shapes(footer, field.name(), trusts_bbox)),
            Origin::Points { x, y } => Boxes::of_points(footer, table, [x, y]),
        });
        Self(boxes.map(Option::unwrap_or_default).collect())
    }

    /// A whole row group.
    pub fn span(&self, footer: &ParquetMetaData, group: usize) -> Span {
        let own = footer.row_group(group);
        Span {
            group,
            rows: 0..own.num_rows().max(0) as usize,
            extents: self.0.iter().map(|boxes| boxes.of_row_group(own)).collect(),
            is_page: false,
        }
    }

    pub fn spans(&self, footer: &ParquetMetaData) -> impl Iterator<Item = Span> {
        (0..footer.num_row_groups()).map(|group| self.span(footer, group))
    }

    pub fn may_matter(&self, footer: &ParquetMetaData, constraint: &Constraint) -> bool {
        self.spans(footer)
            .any(|span| constraint.admits(&span.extents))
    }

    /// Whether loading the page index would divide a row group.
    pub fn has_pages(&self, group: &RowGroupMetaData) -> bool {
        let mut leaves = self.0.iter().flat_map(Boxes::leaves);
        leaves.any(|leaf| group.column(leaf.index).column_index_offset().is_some())
    }

    /// Cuts a row group wherever a page of one of the leaves begins.
    pub fn pages_of(&self, footer: &ParquetMetaData, whole: Span) -> Vec<Span> {
        let pages_of = |boxes: &Boxes| -> Option<Vec<Pages>> {
            boxes
                .leaves()
                .iter()
                .map(|leaf| leaf.pages(footer, whole.group))
                .collect()
        };
        let pages: Vec<_> = self
            .0
            .iter()
            .map(|boxes| pages_of(boxes).unwrap_or_default())
            .collect();
        let mut limits: Vec<_> = pages
            .iter()
            .flatten()
            .flatten()
            .map(|(start, _)| *start)
            .collect();
        if limits.is_empty() {
            return vec![whole];
        }
        limits.push(whole.rows.end);
        limits.sort_unstable();
        limits.dedup();
        let group = footer.row_group(whole.group);
        let spans = limits.array_windows().map(|&[start, end]| {
            let page_at =
                |own: &Pages| own[own.partition_point(|(first, _)| *first <= start) - 1].1;
            let extents = self.0.iter().zip(&pages).zip(&whole.extents);
            let extents = extents.map(|((boxes, leaves), around)| {
                let summaries: Vec<_> = leaves.iter().map(page_at).collect();
                boxes.between(&summaries, group).unwrap_or(*around)
            });
            Span {
                group: whole.group,
                rows: start..end,
                extents: extents.collect(),
                is_page: true,
            }
        });
        spans.collect()
    }

    pub fn cheap_covering(&self, footer: &ParquetMetaData) -> Option<CheapCovering> {
        let bytes = |leaf: &Leaf| -> i64 {
            let chunks = footer
                .row_groups()
                .iter()
                .map(|group| group.column(leaf.index));
            chunks.fold(0, |sum, chunk| sum.saturating_add(chunk.compressed_size()))
        };
        self.0.iter().enumerate().find_map(|(origin, boxes)| {
            let (Some(Sides::Covering(sides)), Some(shapes)) = (&boxes.sides, &boxes.shapes) else {
                return None;
            };
            let covering = sides.iter().map(bytes).fold(0, i64::saturating_add);
            (covering <= bytes(shapes) / CHEAP_COVERING).then(|| CheapCovering {
                origin,
                sides: sides.clone(),
                only_points: boxes.only_points,
            })
        })
    }
}

impl Boxes {
    fn of_points(footer: &ParquetMetaData, table: &Schema, columns: [usize; 2]) -> Option<Self> {
        let [x, y] = columns.map(|column| {
            let field = table.fields().get(column)?;
            Leaf::find(footer, |path| path == [field.name().as_str()])
                .filter(|leaf| leaf.is_read_as(field.data_type()) && !leaf.is_in_list())
        });
        Some(Self {
            sides: Some(Sides::Coordinates([x?, y?])),
            only_points: true,
            ..Self::default()
        })
    }

    fn of_shapes(footer: &ParquetMetaData, name: &str, trusts_bbox: bool) -> Self {
        let declared = whereabouts(footer, GEO_KEY, name)
            .or_else(|| whereabouts(footer, EWKB_KEY, name))
            .unwrap_or_default();
        let is_numbers = |leaf: &Leaf| leaf.is_read_as(&DataType::Float64);

        let axes = ["x", "y"].map(|axis| {
            let is_axis =
                |path: &[String]| matches!(path, [root, .., last] if root == name && last == axis);
            Leaf::find(footer, is_axis).filter(is_numbers)
        });
        let covering = declared.covering.map(|paths| {
            paths.map(|wanted| {
                Leaf::find(footer, |path| path == wanted)
                    .filter(|leaf| is_numbers(leaf) && !leaf.is_in_list())
            })
        });
        let sides = match (axes, covering) {
            ([Some(x), Some(y)], _) => Some(Sides::Coordinates([x, y])),
            (_, Some([Some(xmin), Some(ymin), Some(xmax), Some(ymax)])) => {
                Some(Sides::Covering([xmin, ymin, xmax, ymax]))
            }
            _ => None,
        };
        let created_by = footer.file_metadata().created_by().unwrap_or_default();
        let is_ours = |stamp: String| stamp == geo_key::stamp(created_by, footer.row_groups());
        let is_trusted = trusts_bbox || declared.stamp.is_some_and(is_ours);
        let shapes = Leaf::find(footer, |path| path == [name]);
        let may_be_points = |leaf: &Leaf| {
            footer
                .row_groups()
                .iter()
                .all(|own| may_be_points(leaf, own))
        };
        Self {
            sides,
            whole_file: declared.bbox.filter(|_| is_trusted),
            only_points: declared.only_points && shapes.as_ref().is_none_or(may_be_points),
            shapes,
        }
    }

    fn leaves(&self) -> &[Leaf] {
        match &self.sides {
            Some(Sides::Coordinates(leaves)) => leaves,
            Some(Sides::Covering(leaves)) => leaves,
            None => &[],
        }
    }

    fn of_row_group(&self, group: &RowGroupMetaData) -> Extent {
        if self.null_shapes(group) == Some(group.num_rows() as u64) {
            return Extent::NOTHING;
        }
        let summaries: Vec<_> = self
            .leaves()
            .iter()
            .map(|leaf| leaf.in_row_group(group))
            .collect();
        self.between(&summaries, group)
            .or_else(|| self.native(group))
            .or_else(|| Some(Extent::new(self.whole_file?, self.only_points)))
            .unwrap_or(Extent::UNKNOWN)
    }

    fn null_shapes(&self, group: &RowGroupMetaData) -> Option<u64> {
        self.shapes.as_ref()?.nulls(group)
    }

    /// Parquet's statistics of a GEOMETRY or GEOGRAPHY column.
    fn native(&self, group: &RowGroupMetaData) -> Option<Extent> {
        let statistics = group.column(self.shapes.as_ref()?.index).geo_statistics()?;
        let own = statistics.bounding_box()?;
        // WKB's codes, in which the thousands stand for Z and M.
        let only_points = statistics
            .geospatial_types()
            .is_some_and(|codes| !codes.is_empty() && codes.iter().all(|code| code % 1000 == 1));
        let sides = [
            own.get_xmin(),
            own.get_ymin(),
            own.get_xmax(),
            own.get_ymax(),
        ];
        Some(Extent::new(sides, only_points))
    }

    /// The extent of some rows of `group`, from the summaries of [`Self::leaves`].
    fn between(&self, summaries: &[Summary], group: &RowGroupMetaData) -> Option<Extent> {
        let mut sides = match *summaries {
            [x, y] => [x.min, y.min, x.max, y.max],
            [xmin, ymin, xmax, ymax] => {
                // Unless the NULL boxes are those of the NULL shapes, they hide shapes.
                let is_complete = self.leaves().iter().zip(summaries).all(|(leaf, own)| {
                    let explains = |nulls| nulls == 0 || Some(nulls) == self.null_shapes(group);
                    own.nulls == Some(0) || leaf.nulls(group).is_some_and(explains)
                });
                if !is_complete {
                    return None;
                }
                [xmin.min, ymin.min, xmax.max, ymax.max]
            }
            _ => return None,
        };
        if summaries.iter().any(|own| own.is_all_null) {
            return Some(Extent::NOTHING);
        }
        if let [xmin, _, xmax, _] = summaries
            && !self.only_points
            && may_hide_wrapped_box(xmin, xmax)
        {
            sides[0] = f64::NAN;
        }
        Some(Extent::new(sides, self.only_points)).filter(|extent| !extent.is_unknown())
    }
}

/// Whether some row's box may run backward, across the antimeridian, so that the least xmin and
/// the greatest xmax do not bound it.
fn may_hide_wrapped_box(xmin: &Summary, xmax: &Summary) -> bool {
    let is_certain = xmin.max > xmax.max || xmin.min > xmax.min;
    let may_be_degrees = xmin.max <= 180.0 && xmax.min >= -180.0;
    is_certain || (may_be_degrees && xmin.max - xmax.min >= LEAST_GAP)
}

/// The key's list of types may be a copy too. Where the size of the values is known, it tells.
fn may_be_points(shapes: &Leaf, group: &RowGroupMetaData) -> bool {
    // Of a point in WKB, with two, three or four ordinates.
    const BYTES: [i64; 3] = [21, 29, 37];
    let bytes = group.column(shapes.index).unencoded_byte_array_data_bytes();
    bytes.zip(shapes.nulls(group)).is_none_or(|(bytes, nulls)| {
        let values = group.num_rows().saturating_sub(nulls as i64);
        BYTES
            .iter()
            .any(|own| own.checked_mul(values) == Some(bytes))
    })
}
