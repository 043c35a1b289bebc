//! The messages that only this crate's processes exchange. Nothing stores them.

use datafusion::common::{Result, internal_datafusion_err};
use datafusion_proto::protobuf::{Field, PhysicalExprNode, PhysicalPlanNode, Schema};
use datafusion_spatial_geometry::Rect;
use prost::{Message, Oneof};

pub fn parse<M: Message + Default>(bytes: &[u8]) -> Result<M> {
    M::decode(bytes).map_err(|cause| internal_datafusion_err!("a message is damaged: {cause}"))
}

#[derive(Clone, PartialEq, Message)]
pub struct Envelope {
    /// Overloads go by their positions, so all processes must be of one release.
    #[prost(string, tag = "1")]
    pub release: String,
    #[prost(oneof = "Content", tags = "2, 3, 4")]
    pub content: Option<Content>,
}

#[derive(Clone, PartialEq, Oneof)]
pub enum Content {
    #[prost(message, tag = "2")]
    Function(Function),
    #[prost(message, boxed, tag = "3")]
    Join(Box<Join>),
    #[prost(message, boxed, tag = "4")]
    Shuffle(Box<Shuffle>),
}

#[derive(Clone, PartialEq, Message)]
pub struct Function {
    #[prost(string, tag = "1")]
    pub form: String,
    #[prost(string, tag = "2")]
    pub text: String,
    #[prost(uint64, repeated, tag = "3")]
    pub numbers: Vec<u64>,
    #[prost(message, repeated, tag = "4")]
    pub fields: Vec<Field>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Join {
    #[prost(uint32, tag = "1")]
    pub form: u32,
    #[prost(string, tag = "2")]
    pub join_type: String,
    #[prost(message, required, tag = "3")]
    pub condition: PhysicalExprNode,
    #[prost(uint64, repeated, tag = "4")]
    pub columns: Vec<u64>,
    #[prost(message, required, tag = "5")]
    pub schema: Schema,
}

/// A step in the shuffle of one input of a join.
#[derive(Clone, PartialEq, Message)]
pub struct Shuffle {
    /// Over inputs without rows.
    #[prost(message, required, tag = "1")]
    pub join: PhysicalPlanNode,
    #[prost(uint32, tag = "2")]
    pub input: u32,
    /// Zero for a survey.
    #[prost(uint32, tag = "3")]
    pub tasks: u32,
    #[prost(message, optional, tag = "4")]
    pub routing: Option<Routing>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Routing {
    #[prost(uint64, repeated, tag = "1")]
    pub partitioning: Vec<u64>,
    /// The input whose rows each go to one partition.
    #[prost(uint32, tag = "2")]
    pub home: u32,
    /// Empty if those rows are points, and so lie within their cells.
    #[prost(message, repeated, tag = "3")]
    pub reaches: Vec<Reach>,
    /// All rows go to the first task, since no survey can tell where they will lie.
    #[prost(bool, tag = "4")]
    pub gathers: bool,
}

/// The box of the rows whose home is a cell.
#[derive(Clone, PartialEq, Message)]
pub struct Reach {
    #[prost(uint64, tag = "1")]
    pub cell: u64,
    #[prost(message, required, tag = "2")]
    pub bounds: Bounds,
}

/// What a survey finds in one partition of an input.
#[derive(Clone, PartialEq, Message)]
pub struct Findings {
    /// Those with a box, for which the sample stands.
    #[prost(uint64, tag = "1")]
    pub rows: u64,
    #[prost(message, repeated, tag = "2")]
    pub sample: Vec<Bounds>,
    #[prost(double, tag = "3")]
    pub longest_side: f64,
    /// JSON: for each term of the join, the CRSs of its operand.
    #[prost(string, tag = "4")]
    pub systems: String,
    #[prost(message, repeated, tag = "5")]
    pub reaches: Vec<Reach>,
}

#[derive(Clone, Copy, PartialEq, Message)]
pub struct Bounds {
    #[prost(double, tag = "1")]
    xmin: f64,
    #[prost(double, tag = "2")]
    ymin: f64,
    #[prost(double, tag = "3")]
    xmax: f64,
    #[prost(double, tag = "4")]
    ymax: f64,
}

impl From<Rect> for Bounds {
    fn from(Rect { min, max }: Rect) -> Self {
        Self {
            xmin: min.x,
            ymin: min.y,
            xmax: max.x,
            ymax: max.y,
        }
    }
}

impl From<Bounds> for Rect {
    fn from(own: Bounds) -> Self {
        Self::new(own.xmin, own.ymin, own.xmax, own.ymax)
    }
}
