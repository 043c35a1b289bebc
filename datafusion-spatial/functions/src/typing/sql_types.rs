use std::sync::Arc;

use datafusion::arrow::datatypes::FieldRef;
use datafusion::common::Result;
use datafusion::logical_expr::planner::TypePlanner;
use datafusion::sql::sqlparser::ast;
use datafusion_spatial_types::{BoxType, Declaration, Kind};

/// Plans the type names GEOMETRY, GEOGRAPHY, BOX2D and BOX3D, and leaves all others to the host.
#[derive(Debug, Default)]
pub struct SpatialTypePlanner {
    pub(crate) host_planner: Option<Arc<dyn TypePlanner>>,
}

impl TypePlanner for SpatialTypePlanner {
    fn plan_type_field(&self, sql_type: &ast::DataType) -> Result<Option<FieldRef>> {
        if let ast::DataType::Custom(name, modifiers) = sql_type {
            let name = name.to_string();
            if let Some(box_type) =
                BoxType::named(name.trim_matches('"')).filter(|_| modifiers.is_empty())
            {
                return Ok(Some(Arc::new(box_type.declaration().field(""))));
            }
            let is_named = |kind: &Kind| {
                name.trim_matches('"')
                    .eq_ignore_ascii_case(&kind.to_string())
            };
            if let Some(kind) = [Kind::Geometry, Kind::Geography].into_iter().find(is_named) {
                return Ok(Some(Arc::new(
                    Declaration::parse(kind, modifiers)?.field(""),
                )));
            }
        }
        self.host_planner
            .as_ref()
            .map_or(Ok(None), |host| host.plan_type_field(sql_type))
    }
}
