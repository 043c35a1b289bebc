use std::sync::Arc;

use datafusion::arrow::array::{
    ArrayRef, AsArray, BinaryViewArray, ByteView, Int32Builder, ListArray, ListBuilder, make_view,
};
use datafusion::arrow::buffer::OffsetBuffer;
use datafusion::arrow::datatypes::{DataType, Field};
use datafusion_spatial_geometry::algorithm::{access, dump};
use datafusion_spatial_geometry::{Geometry, Result, Wkb, refuse};

use crate::declare::{Call, Function, Parsed, Returns};

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("ST_Dump")
            .summary(
                "The points, lines and polygons of a value, at any depth, as rows of `path` and `geom`. Under `unnest`, a subscript or a list function, it is a list of shapes.",
            )
            .example("ST_Dump('MULTIPOINT(1 2,3 4)')[2]", "POINT(3 4)")
            .overload("geom", dump::members)
            .shortcut(members_in_place),
        Function::new("ST_DumpPoints")
            .summary("Every vertex, the closing ones of rings included, as points in rows or a list, like ST_Dump.")
            .example("ST_DumpPoints('LINESTRING(1 2,3 4)')[2]", "POINT(3 4)")
            .overload("geom", dump::points),
        Function::new("ST_DumpSegments")
            .summary("Every edge of the lines and rings of a value, as lines in rows or a list, like ST_Dump.")
            .example(
                "ST_DumpSegments('LINESTRING(0 0,1 2,3 4)')[2]",
                "LINESTRING(1 2,3 4)",
            )
            .overload("geom", dump::segments),
        Function::new("ST_DumpRings")
            .summary("The shell and then the holes of a POLYGON, as polygons in rows or a list, like ST_Dump.")
            .example(
                "ST_DumpRings('POLYGON((0 0,9 0,9 9,0 0),(2 1,3 1,3 2,2 1))')[2]",
                "POLYGON((2 1,3 1,3 2,2 1))",
            )
            .overload("polygon", dump::rings),
        Function::new("ST_DumpPaths")
            .summary("The `path` of each row of ST_Dump or its kin, as a list: for the `'members'`, `'points'`, `'segments'` or `'rings'`.")
            .example("ST_DumpPaths('MULTIPOINT(1 2,3 4)', 'points')", "[[1, 1], [2, 1]]")
            .overload("geom, pieces", |geom: Geometry, Parsed(pieces): Parsed<dump::Pieces>| dump::paths(geom, pieces).map(Paths)),
    ]
}

struct Paths(Vec<Vec<i32>>);

impl crate::declare::Output for Paths {
    const RETURNS: Returns = Returns::Plain {
        label: "INT[][]",
        data_type: || DataType::new_list(DataType::new_list(DataType::Int32, true), true),
    };
    type Builder = ListBuilder<ListBuilder<Int32Builder>>;

    fn builder(_: &Call) -> Self::Builder {
        ListBuilder::default()
    }

    fn push(self, lists: &mut Self::Builder) -> Result<()> {
        let steps = lists.values_ref().values_ref().values_slice().len();
        if i32::try_from(steps + self.0.iter().map(Vec::len).sum::<usize>()).is_err() {
            refuse!("the paths of one batch are too many; lower datafusion.execution.batch_size");
        }
        lists.append_value(
            self.0
                .into_iter()
                .map(|path| Some(path.into_iter().map(Some))),
        );
        Ok(())
    }

    fn push_null(lists: &mut Self::Builder) {
        lists.append_null();
    }

    fn bytes(lists: &Self::Builder) -> usize {
        let paths = lists.values_ref();
        size_of_val(paths.offsets_slice()) + size_of_val(paths.values_ref().values_slice())
    }

    fn finish(mut lists: Self::Builder) -> ArrayRef {
        Arc::new(lists.finish())
    }
}

/// A member of a value in the stored form is itself one, so its view can point into the value.
fn members_in_place(call: &Call) -> Result<Option<ArrayRef>> {
    let Some(values) = call
        .whole_column(0)
        .and_then(|own| own.as_binary_view_opt())
    else {
        return Ok(None);
    };
    let (mut views, mut lengths) = (Vec::new(), Vec::with_capacity(call.rows));
    for (value, &view) in values.iter().zip(values.views()) {
        let before = views.len();
        if let Some(whole) = value {
            if !Wkb::new(whole).is_stored_form()? {
                return Ok(None);
            }
            // A value that is short enough to lie within its view is empty, and has no members.
            let ByteView {
                buffer_index,
                offset,
                ..
            } = view.into();
            access::for_each_single(Wkb::new(whole), &mut |member| {
                let start = member.bytes().as_ptr().addr() - whole.as_ptr().addr();
                views.push(make_view(
                    member.bytes(),
                    buffer_index,
                    offset + start as u32,
                ));
            })?;
        }
        lengths.push(views.len() - before);
        call.memory.cover(size_of_val(views.as_slice()))?;
    }
    // The kernel refuses more.
    Ok(i32::try_from(views.len()).is_ok().then(|| {
        let members = BinaryViewArray::new(views.into(), values.data_buffers().to_vec(), None);
        let item = Arc::new(Field::new_list_field(DataType::BinaryView, true));
        let offsets = OffsetBuffer::from_lengths(lengths);
        Arc::new(ListArray::new(
            item,
            offsets,
            Arc::new(members),
            call.nulls.clone(),
        )) as _
    }))
}
