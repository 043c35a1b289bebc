//! Lending the buffers of a column to its small shapes, which are then prepared without a copy.

use std::sync::OnceLock;

use datafusion::arrow::array::{Array, BinaryViewArray, ByteView};
use datafusion::arrow::buffer::Buffer;
use datafusion_spatial_geometry::Page;

/// A page for each buffer of one column, made when it is first asked for.
#[derive(Default)]
pub(crate) struct Pages(OnceLock<Vec<OnceLock<Page>>>);

struct Owner(Buffer);

impl AsRef<[u8]> for Owner {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Pages {
    /// `None` if the values are mostly large, since a few small ones would keep them all in memory.
    #[inline]
    pub fn get(&self, values: &BinaryViewArray, row: usize) -> Option<&Page> {
        let pages = self.0.get_or_init(|| {
            let are_small = values.total_buffer_bytes_used() <= values.len() * Page::MAX_VALUE_LEN;
            let buffers = values.data_buffers().iter().filter(|_| are_small);
            buffers.map(|_| OnceLock::new()).collect()
        });
        let buffer = ByteView::from(values.views()[row]).buffer_index as usize;
        let make = || Page::new(Owner(values.data_buffers()[buffer].clone()));
        Some(pages.get(buffer)?.get_or_init(make))
    }

    /// Whether shapes may keep the column's buffers in memory.
    pub fn are_lent(&self) -> bool {
        self.0.get().is_some_and(|pages| !pages.is_empty())
    }
}
