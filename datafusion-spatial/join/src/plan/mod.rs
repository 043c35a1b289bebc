//! What all the partitions of a join share before it runs, and the form in which it holds rows.

pub(crate) mod condition;
pub(crate) mod operand;
pub(crate) mod output;
pub(crate) mod pages;

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, BinaryViewArray, NullArray, RecordBatch};
use datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::common::Result;
use datafusion::common::hash_utils::{RandomState, create_hashes};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::expressions::Column;
use datafusion_spatial_geometry::index::Figure;
use datafusion_spatial_geometry::{Rect, Wkb};
use datafusion_spatial_types::{Crs, GeometryColumn};

use condition::{INDEXED, PROBE, SpatialCondition, Term};
use output::Output;
use pages::Pages;

#[derive(Debug)]
pub(crate) struct JoinPlan {
    pub condition: SpatialCondition,
    pub output: Output,
    pub layouts: [Layout; 2],
}

/// The *working rows* of one input: its own columns, with placeholders for those that are not read
/// again, and then whatever the condition computes from them. So that is computed only once, even
/// for rows that go to disk.
#[derive(Debug)]
pub(crate) struct Layout {
    pub schema: SchemaRef,
    sources: Vec<Option<Arc<dyn PhysicalExpr>>>,
    /// For each term, the columns of its operand and of its limit.
    terms: Vec<(usize, Option<usize>)>,
    keys: Vec<usize>,
}

/// What the condition reads in a batch of working rows.
pub(crate) struct Values {
    pub side: usize,
    pub terms: Vec<TermValues>,
    /// Empty if there is no key.
    key_hashes: Vec<u64>,
}

pub(crate) struct TermValues {
    pub column: GeometryColumn,
    pub pages: Pages,
    /// Empty unless the term has a limit that goes with this side. NaN matches nothing.
    pub limits: Vec<f64>,
}

/// For each term, every CRS that its operand has on one side.
#[derive(Default, Clone)]
pub struct Systems(pub Vec<Vec<Crs>>);

impl JoinPlan {
    pub fn new(
        condition: SpatialCondition,
        output: Output,
        inputs: [SchemaRef; 2],
    ) -> Result<Self> {
        let layout = |side| Layout::new(&condition, &output, side, &inputs[side]);
        Ok(Self {
            layouts: [layout(INDEXED)?, layout(PROBE)?],
            condition,
            output,
        })
    }

    pub fn working_rows(&self, side: usize, input: &RecordBatch) -> Result<RecordBatch> {
        let (layout, rows) = (&self.layouts[side], input.num_rows());
        let columns = layout.sources.iter().map(|source| match source {
            Some(expr) => expr.evaluate(input)?.into_array(rows),
            None => Ok(Arc::new(NullArray::new(rows)) as ArrayRef),
        });
        let columns = columns.collect::<Result<_>>()?;
        Ok(RecordBatch::try_new(Arc::clone(&layout.schema), columns)?)
    }

    pub fn values(&self, side: usize, rows: &RecordBatch) -> Result<Values> {
        let layout = &self.layouts[side];
        let terms = self.condition.terms.iter().zip(&layout.terms);
        let terms = terms.map(|(term, &(operand, limit))| {
            let operand = rows.column(operand);
            let limits = (term.limit.as_ref().zip(limit))
                .map(|(limit, column)| term.limits(limit.form, rows.column(column), operand));
            Ok(TermValues {
                column: GeometryColumn::try_new(operand)?,
                pages: Pages::default(),
                limits: limits.transpose()?.unwrap_or_default(),
            })
        });
        let mut key_hashes = Vec::new();
        if !layout.keys.is_empty() {
            key_hashes.resize(rows.num_rows(), 0);
            let keys = layout.keys.iter().map(|&key| rows.column(key));
            create_hashes(keys, &RandomState::default(), &mut key_hashes)?;
        }
        Ok(Values {
            side,
            terms: terms.collect::<Result<_>>()?,
            key_hashes,
        })
    }

    pub fn systems(&self, values: &Values) -> Result<Systems> {
        let terms = self.condition.terms.iter().zip(&values.terms);
        let systems = terms.map(|(term, own)| {
            let systems = term.operands[values.side].systems(&own.column);
            systems.map_err(|cause| term.error(cause))
        });
        systems.collect::<Result<_>>().map(Systems)
    }

    pub fn check_systems(&self, indexed: &Systems, probe: &Values) -> Result<()> {
        self.compare_systems(indexed, &self.systems(probe)?)
    }

    pub fn compare_systems(&self, indexed: &Systems, probe: &Systems) -> Result<()> {
        let mut terms = (self.condition.terms.iter().zip(&indexed.0)).zip(&probe.0);
        terms.try_for_each(|((term, indexed), probe)| term.check_systems(indexed, probe))
    }
}

impl Layout {
    fn new(
        condition: &SpatialCondition,
        output: &Output,
        side: usize,
        input: &Schema,
    ) -> Result<Self> {
        let mut sources: Vec<_> = (input.fields().iter().enumerate())
            .map(|(index, field)| {
                let column = || Arc::new(Column::new(field.name(), index)) as Arc<dyn PhysicalExpr>;
                output.reads(side, index).then(column)
            })
            .collect();
        let mut place = |expr: &Arc<dyn PhysicalExpr>| {
            let known = sources
                .iter()
                .position(|source| source.as_ref() == Some(expr));
            known.unwrap_or_else(|| {
                sources.push(Some(Arc::clone(expr)));
                sources.len() - 1
            })
        };
        let terms = condition.terms.iter().map(|term| {
            let limit = term.limit.as_ref().filter(|_| term.widened_side() == side);
            (
                place(&term.operands[side].expr),
                limit.map(|limit| place(&limit.expr)),
            )
        });
        let terms = terms.collect();
        let keys = condition.keys.iter().map(|key| place(&key[side])).collect();
        let fields = sources.iter().enumerate().map(|(index, source)| {
            let data_type = source
                .as_ref()
                .map_or(Ok(DataType::Null), |expr| expr.data_type(input))?;
            Ok(Field::new(index.to_string(), data_type, true))
        });
        Ok(Self {
            schema: Arc::new(Schema::new(fields.collect::<Result<Vec<_>>>()?)),
            sources,
            terms,
            keys,
        })
    }

    /// The column of the first term's operand.
    pub fn operand(&self) -> usize {
        self.terms[0].0
    }
}

impl Values {
    /// The operands whose buffers the figures read so far may keep in memory.
    pub fn lent_columns(&self) -> Vec<ArrayRef> {
        let lent = self.terms.iter().filter_map(|own| match &own.column {
            GeometryColumn::Wkb(values) if own.pages.are_lent() => {
                Some(Arc::new(values.clone()) as ArrayRef)
            }
            _ => None,
        });
        lent.collect()
    }

    #[inline]
    pub fn key(&self, row: usize) -> u64 {
        self.key_hashes.get(row).copied().unwrap_or(0)
    }

    /// A box that meets that of every match of a row on the other side.
    pub fn envelope(&self, terms: &[Term], row: usize) -> Result<Rect> {
        let mut envelope = Rect::EMPTY;
        for (term, own) in terms.iter().zip(&self.terms) {
            let outline = own.read(term, row, |values| {
                term.test.read_outline(Wkb::new(values.value(row)))
            })?;
            let [first, second] = own.boxes(term, self.side, row, &outline);
            envelope = envelope.union(&first).union(&second);
        }
        Ok(envelope)
    }
}

impl TermValues {
    #[inline]
    pub fn figure(&self, term: &Term, row: usize) -> Result<Figure> {
        self.read(term, row, |values| {
            (term.test).read(Wkb::new(values.value(row)), || self.pages.get(values, row))
        })
    }

    #[inline]
    fn read(
        &self,
        term: &Term,
        row: usize,
        read: impl Fn(&BinaryViewArray) -> datafusion_spatial_geometry::Result<Figure>,
    ) -> Result<Figure> {
        let is_null = self.column.nulls().is_some_and(|nulls| nulls.is_null(row));
        match &self.column {
            _ if is_null || self.limit(row).is_nan() => Ok(Figure::Null),
            GeometryColumn::Points(points) => {
                (term.test.read_point(points.get(row))).map_err(|cause| term.error(cause))
            }
            GeometryColumn::Wkb(values) => read(values).map_err(|cause| term.error(cause)),
        }
    }

    #[inline]
    pub fn limit(&self, row: usize) -> f64 {
        self.limits.get(row).copied().unwrap_or(0.0)
    }

    #[inline]
    pub fn boxes(&self, term: &Term, side: usize, row: usize, figure: &Figure) -> [Rect; 2] {
        let limit = (term.widened_side() == side).then(|| self.limit(row));
        term.test.boxes(figure, limit)
    }
}

impl Systems {
    pub fn of_first_term(&self) -> &[Crs] {
        self.0.first().map_or(&[], Vec::as_slice)
    }

    pub fn add(&mut self, more: Self) {
        self.0.resize(more.0.len().max(self.0.len()), Vec::new());
        for (own, more) in self.0.iter_mut().zip(more.0) {
            for crs in more {
                if !own.contains(&crs) {
                    own.push(crs);
                }
            }
        }
    }
}
