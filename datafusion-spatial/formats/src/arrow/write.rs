//! Writing Arrow's IPC file, as DataFusion does. Its own writer cannot be given a store.

use std::mem::take;
use std::sync::Arc;

use arrow_schema::SchemaRef;
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::ipc::CompressionType;
use datafusion::arrow::ipc::writer::{FileWriter, IpcWriteOptions};
use datafusion::datasource::file_format::file_compression_type::FileCompressionType;

use crate::cause::Outcome;
use crate::write::{Encoded, FileEncoder, Target};

pub fn encoded(schema: &SchemaRef, target: &Target) -> Encoded {
    let schema = Arc::clone(schema);
    Encoded {
        label: format!("ArrowFileSink({})", target.url()),
        compression: FileCompressionType::UNCOMPRESSED,
        start: Box::new(move |_| {
            let options = IpcWriteOptions::default();
            let options = options.try_with_compression(Some(CompressionType::LZ4_FRAME))?;
            let file = FileWriter::try_new_with_options(Vec::new(), &schema, options)?;
            Ok(Box::new(file))
        }),
    }
}

impl FileEncoder for FileWriter<Vec<u8>> {
    fn encode(&mut self, batch: &RecordBatch) -> Outcome<Vec<u8>> {
        self.write(batch)?;
        Ok(take(self.get_mut()))
    }

    fn finish(&mut self) -> Outcome<Vec<u8>> {
        FileWriter::finish(self)?;
        Ok(take(self.get_mut()))
    }
}
