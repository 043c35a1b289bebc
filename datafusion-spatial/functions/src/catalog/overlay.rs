use datafusion_spatial_geometry::algorithm::overlay;
use datafusion_spatial_geometry::algorithm::overlay::{NO_GRID, Operand, Operation, Repair};
use datafusion_spatial_geometry::{Geometry, Result, Wkb, geography};

use datafusion_spatial_types::Kind;

use crate::declare::{Function, Geog, Parsed, Prepare, rewrite};

const DEFAULT_MAX_VERTICES: i64 = 256;

pub fn functions() -> Vec<Function> {
    vec![
        clipping("ST_Intersection", Operation::Intersection)
            .summary("What two values share. Z is kept and M is dropped. A positive `gridsize` puts the result on a grid.")
            .example("ST_AsText(ST_Intersection('LINESTRING(0 0,4 4)', 'LINESTRING(0 4,4 0)'))", "POINT(2 2)")
            .overload("geog1, geog2", |Geog(a): Geog<Geometry>, Geog(b): Geog<Geometry>| geography::intersection(a, b).map(Geog)),
        set_operation("ST_Union", Operation::Union)
            .summary("What is in either of two values, or in any of a list. Z is kept and M is dropped. A positive `gridsize` puts the result on a grid.")
            .example("ST_AsText(ST_Union('POINT(1 1)', 'LINESTRING(0 0,2 2)'))", "LINESTRING(0 0,2 2)")
            .overload("geoms", |geoms: Vec<Geometry>| (!geoms.is_empty()).then(|| overlay::union_all(&geoms)).transpose())
            .overload("geog1, geog2", |Geog(a): Geog<Geometry>, Geog(b): Geog<Geometry>| geography::union_all(vec![a, b]).map(Geog))
            .overload("geogs", |Geog(all): Geog<Vec<Geometry>>| (!all.is_empty()).then(|| geography::union_all(all).map(Geog)).transpose()),
        clipping("ST_Difference", Operation::Difference)
            .summary("What is in the first value and not in the second. Z is kept and M is dropped. A positive `gridsize` puts the result on a grid.")
            .example("ST_AsText(ST_Difference('LINESTRING(0 0,4 0)', 'LINESTRING(3 0,9 0)'))", "LINESTRING(0 0,3 0)")
            .overload("geog1, geog2", |Geog(a): Geog<Geometry>, Geog(b): Geog<Geometry>| geography::difference(a, b).map(Geog)),
        set_operation("ST_SymDifference", Operation::SymDifference)
            .alias("ST_SymmetricDifference")
            .summary("What is in one of two values and not in both. Z is kept and M is dropped. A positive `gridsize` puts the result on a grid.")
            .example("ST_AsText(ST_SymDifference('LINESTRING(0 0,4 0)', 'LINESTRING(3 0,9 0)'))", "MULTILINESTRING((0 0,3 0),(4 0,9 0))")
            .overload("geog1, geog2", |Geog(a): Geog<Geometry>, Geog(b): Geog<Geometry>| geography::sym_difference(a, b).map(Geog)),
        Function::new("ST_UnaryUnion")
            .summary("The union of the members of one value. Z is kept and M is dropped. A positive `gridsize` puts the result on a grid.")
            .example("ST_AsText(ST_UnaryUnion('MULTIPOINT(1 1,1 1)'))", "POINT(1 1)")
            .overload("geom, gridsize", |geom: Geometry, gridsize: Option<f64>| overlay::union_all_on_grid(&[geom], gridsize.unwrap_or(NO_GRID))),
        Function::new("ST_Node")
            .summary("Cuts lines wherever they meet, and keeps one of each stretch that they share. Z is kept and M is dropped.")
            .example("ST_AsText(ST_Node('MULTILINESTRING((0 0,2 0),(1 0,1 1))'))", "MULTILINESTRING((0 0,1 0),(1 0,2 0),(1 0,1 1))")
            .overload("geom", |geom: Geometry| overlay::node(&geom)),
        Function::new("ST_SharedPaths")
            .summary("A collection of two MULTILINESTRINGs: the stretches where two lines run the same way, and those where they run against each other. All run as the first line does.")
            .example("ST_AsText(ST_SharedPaths('LINESTRING(0 0,4 0)', 'LINESTRING(3 0,1 0,1 1)'))", "GEOMETRYCOLLECTION(MULTILINESTRING EMPTY,MULTILINESTRING((1 0,3 0)))")
            .overload("geom1, geom2", |a: Geometry, b: Geometry| overlay::shared_paths(&a, &b)),
        Function::new("ST_Split")
            .summary("A collection of the pieces of lines cut by points, lines or polygon rings, or of polygons cut by lines. Z is kept, and M too if the blade is points.")
            .example("ST_AsText(ST_Split('LINESTRING(0 0,4 0)', 'POINT(1 0)'))", "GEOMETRYCOLLECTION(LINESTRING(0 0,1 0),LINESTRING(1 0,4 0))")
            .overload("input, blade", |input: Geometry, blade: Geometry| overlay::split(&input, &blade)),
        Function::new("ST_ClipByBox2D")
            .summary("What lies inside the bounding box of `box`, without what only touches its sides. NULL if `box` is empty.")
            .example("ST_AsText(ST_ClipByBox2D('LINESTRING(0 0,4 4)', 'LINESTRING(1 0,3 9)'))", "LINESTRING(1 1,3 3)")
            .overload("geom, box", clip),
        Function::new("ST_Subdivide")
            .summary("A list of pieces with at most `maxvertices` vertices each (default 256, at least 5), to unnest. An empty value has none.")
            .example("cardinality(ST_Subdivide('POLYGON((0 0,2 0,4 0,4 1,2 1,0 1,0 0))', 5))", "2")
            .overload("geom, maxvertices, gridsize", |geom: Geometry, maxvertices: Option<i64>, gridsize: Option<f64>| {
                overlay::subdivide(&geom, maxvertices.unwrap_or(DEFAULT_MAX_VERTICES), gridsize.unwrap_or(NO_GRID))
            }),
        Function::new("ST_Polygonize")
            .summary("A GEOMETRYCOLLECTION of the polygons that a list of lines encloses.")
            .example("ST_Area(ST_Polygonize(['LINESTRING(0 0,2 0,2 2)', 'LINESTRING(2 2,0 0)']))", "2")
            .overload("geoms", |geoms: Vec<Geometry>| (!geoms.is_empty()).then(|| overlay::polygonize(&geoms)).transpose()),
        Function::new("ST_BuildArea")
            .summary("The area that lines and rings enclose, where a ring within another is a hole. NULL if they enclose nothing.")
            .example("ST_AsText(ST_BuildArea('MULTILINESTRING((0 0,0 2),(0 2,2 0,0 0))'))", "POLYGON((0 2,2 0,0 0,0 2))")
            .overload("geom", |geom: Geometry| overlay::build_area(&geom)),
        Function::new("ST_LineMerge")
            .summary("Joins lines wherever exactly two of them end. If `directed`, none is turned round. Z is kept and M is dropped.")
            .example("ST_AsText(ST_LineMerge('MULTILINESTRING((1 1,2 0),(0 0,1 1))'))", "LINESTRING(0 0,1 1,2 0)")
            .overload("geom, directed", |geom: Geometry, directed: Option<bool>| overlay::line_merge(&geom, directed.unwrap_or(false))),
        Function::new("ST_ReducePrecision")
            .summary("Rounds x and y to multiples of `gridsize`, and keeps polygons valid. What collapses is dropped, and so is M.")
            .example("ST_AsText(ST_ReducePrecision('POINT(1.412 19.323)', 0.1))", "POINT(1.4 19.3)")
            .overload("geom, gridsize", |geom: Geometry, gridsize: f64| overlay::reduce_precision(&geom, gridsize)),
        Function::new("ST_MakeValid")
            .summary("Repairs an invalid value, and returns a valid one as it is. `params` is `method=linework` (the default), which keeps every edge, or `method=structure`, which takes holes from shells and drops what has collapsed unless `keepcollapsed=true`.")
            .example("ST_Area(ST_MakeValid('POLYGON((0 0,1 1,1 0,0 1,0 0))'))", "0.5")
            .overload("geom, params", |_: Wkb, params: Option<Parsed<Repair>>| {
                let repair = params.map_or_else(Repair::default, |Parsed(repair)| repair);
                rewrite(move |geom, out| overlay::append_valid(geom, repair, out))
            }),
    ]
}

fn set_operation(name: &'static str, operation: Operation) -> Function {
    let kernel = move |a: Geometry, b: Geometry, gridsize: Option<f64>| {
        operation.apply(&a, &b, gridsize.unwrap_or(NO_GRID))
    };
    Function::new(name).overload("geom1, geom2, gridsize", kernel)
}

/// An operation whose result may be far smaller than an operand, which then pays to prepare.
fn clipping(name: &'static str, operation: Operation) -> Function {
    let kernel = move |a: &Operand, b: &Operand, gridsize: Option<f64>| {
        operation.apply_prepared(a, b, gridsize.unwrap_or(NO_GRID))
    };
    Function::new(name).overload("geom1, geom2, gridsize", kernel)
}

impl Prepare for Operand {
    const KIND: Kind = Kind::Geometry;

    fn size_in_memory(&self, _: usize) -> usize {
        self.memory_size()
    }

    fn prepare(wkb: Wkb) -> Result<Self> {
        Self::from_wkb(wkb)
    }
}

fn clip(geom: Geometry, window: Wkb) -> Result<Option<Geometry>> {
    let window = window.bounds()?;
    (!window.is_empty())
        .then(|| overlay::clip_by_box(&geom, window))
        .transpose()
}
