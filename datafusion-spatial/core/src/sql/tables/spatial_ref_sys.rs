//! PostGIS's table of coordinate systems, from the catalogue.

use std::sync::{Arc, LazyLock};

use datafusion::arrow::array::{ArrayRef, Int32Array, RecordBatch, StringViewArray};
use datafusion::common::Result;
use datafusion_spatial_crs::catalogue;

pub const NAME: &str = "spatial_ref_sys";

pub fn rows() -> Result<RecordBatch> {
    static COLUMNS: LazyLock<[(&str, ArrayRef); 5]> = LazyLock::new(|| {
        let systems = catalogue::systems().map(|(entry, own)| (entry, (own.wkt, own.proj_string)));
        let (entries, (wkt, proj)): (Vec<_>, (Vec<_>, Vec<_>)) = systems.collect();
        let codes = Int32Array::from_iter_values(entries.iter().map(|own| own.code));
        let authorities = entries.iter().map(catalogue::Entry::authority);
        [
            ("srid", Arc::new(codes.clone()) as _),
            (
                "auth_name",
                Arc::new(StringViewArray::from_iter_values(authorities)) as _,
            ),
            ("auth_srid", Arc::new(codes) as _),
            ("srtext", Arc::new(StringViewArray::from(wkt)) as _),
            ("proj4text", Arc::new(StringViewArray::from(proj)) as _),
        ]
    });
    Ok(RecordBatch::try_from_iter(COLUMNS.clone())?)
}
