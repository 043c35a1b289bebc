use datafusion_spatial_geometry::Geometry;

use crate::declare::{AnyKind, Function, Srid};

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("ST_SetSRID")
            .summary("Labels a value with an SRID, and leaves its coordinates as they are. With a column as the SRID it gives GEOMETRY(ANY).")
            .example("ST_AsEWKT(ST_SetSRID(ST_Point(1, 2), 2263))", "SRID=2263;POINT(1 2)")
            .overload("geom, srid", |geometry: AnyKind<Geometry>, _: Srid| geometry)
            .relabels(),
    ]
}
