//! The functions give the answers that PostGIS gave for the cases of `sql-tests/conformance`.

mod cases;
mod measure;
mod rules;
mod value;

use std::collections::{BTreeMap, BTreeSet};

use datafusion::common::{DataFusionError, Result, ScalarValue};
use datafusion::prelude::SessionContext;
use datafusion_spatial::SessionContextExt;
use datafusion_spatial_geometry::Wkb;
use datafusion_spatial_geometry::io::wkt;
use datafusion_spatial_sql_tests::config;

use self::cases::{Case, Form, Group};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/conformance");

/// One case in this many also runs with constant arguments, which takes a statement of its own.
const SAMPLE_STEP: usize = 10;

macro_rules! families {
    ($($family:ident)+) => {
        $(#[tokio::test]
        async fn $family() {
            let path = format!("{FOLDER}/{}.tsv", stringify!($family));
            let faults = faults(&std::fs::read_to_string(&path).unwrap()).await;
            let lines = faults.iter().map(|(line, fault)| format!("{path}:{line}: {fault}\n"));
            assert!(faults.is_empty(), "\n{}", lines.collect::<String>());
        })+

        #[test]
        fn every_file_has_a_test() {
            let names = std::fs::read_dir(FOLDER).unwrap().map(|entry| entry.unwrap().file_name());
            let tested = [$(concat!(stringify!($family), ".tsv").into()),+];
            assert_eq!(names.collect::<BTreeSet<_>>(), tested.into());
        }
    };
}

families! {
    accessors affine aggregates buffers circles clusters constructors coverages derived frames editors geography inputs linear_referencing
    measurement outputs overlay predicates processing topology_rules transform union_on_grids validity
    boxes descriptions markup space thinning tiles
}

#[tokio::test]
async fn each_rule_fails_a_wrong_answer() {
    // The value is compared with the answer, and any later argument is the rule's parameter.
    let (square, sites) = ("POLYGON((0 0,4 0,4 4,0 4,0 0))", "MULTIPOINT((0 0),(4 4))");
    let cases = format!(
        "\
= {{text}}::geometry\tgeometry\tgeometry
POINT(1 2)\tPOINT(1 2.00001)
POINT(1 2)\tSRID=4326;POINT(1 2)
POINT(1 2)\tMULTIPOINT((1 2))
POINT(1 2)\tPOINT Z (1 2 0)
POINT EMPTY\tPOLYGON EMPTY
POINT(1 2)\tNULL
! It is no difference.
POINT(1 2)\tPOINT(1 2)
= {{text}}::geometry\tgeometry\tequal
{square}\tPOLYGON((0 0,4 0,4 4,0 4.001,0 0))
= {{text}}::geometry\tgeometry\tparts
MULTILINESTRING((0 0,1 0),(1 0,2 0))\tMULTILINESTRING((0 0,2 0))
= {{text}}::geometry\tgeometry\tapprox
{square}\tPOLYGON((0 0,4 0,4 4.2,0 4.2,0 0))\t0.5
= {{text}}::geography\tgeography\tsphere
POINT(0 0)\tPOINT(0 0.0001)\t5
= ST_StartPoint({{text}})\tgeometry\ton_surface
{square}\tPOINT(2 2)
= ST_Centroid(ST_Collect({{text}}, {{text}}))\tgeometry\tclosest_point
{square}\tPOINT(9 2)\tPOINT(4 2)
= ST_LongestLine({{text}}, {{text}})\tgeometry\tconnecting_line
{square}\tPOINT(9 2)\tLINESTRING(4 2,9 2)
= ST_ConvexHull({{text}})\tgeometry\tconcave_hull
MULTIPOINT((0 0),(4 0),(1 1),(0 4))\tPOLYGON((0 0,4 0,1 1,0 4,0 0))
= ST_Envelope({{text}})\tgeometry\tsmallest_rectangle
POLYGON((1 0,2 1,1 2,0 1,1 0))\tPOLYGON((1 0,2 1,1 2,0 1,1 0))
= ST_Simplify({{text}}, 9 * {{double}})\tgeometry\tsimplified
LINESTRING(0 0,2 2,4 0)\t1\tLINESTRING(0 0,2 2,4 0)
= ST_VoronoiPolygons({{text}})\tgeometry\tvoronoi
{sites}\tGEOMETRYCOLLECTION(POLYGON((0 0,2 0,2 4,0 4,0 0)),POLYGON((2 0,4 0,4 4,2 4,2 0)))
= ST_Segmentize({{text}}::geography, 9 * {{double}})\tgeography\tdensified
LINESTRING(0 0,1 0)\t60000\tLINESTRING(0 0,0.5 0,1 0)
= ST_Area({{text}})\tnumber\tfloat
{square}\t16.000001
= ST_IsValid({{text}})\tboolean\texact
{square}\tfalse
= ST_AsGeoJSON({{text}})\ttext\tjson
POINT(1 2)\t{{\"type\":\"Point\",\"coordinates\":[2,1]}}
= ST_Area({{text}})\terror
{square}\tERROR"
    );
    let faults = faults(&cases).await;
    for case in cases::parse(&cases).iter().flat_map(|group| &group.cases) {
        let fault = faults.get(&case.line).map_or("none", String::as_str);
        let expected = match case.is_known_difference {
            true => "agrees",
            false => "gave",
        };
        assert!(fault.starts_with(expected), "line {}: {fault}", case.line);
    }
}

/// What is amiss, by the line of the case.
async fn faults(text: &str) -> BTreeMap<usize, String> {
    let ctx = datafusion_spatial::context_with_config(config().with_target_partitions(2));
    let mut faults = BTreeMap::new();
    for group in cases::parse(text) {
        // An error ends a statement, so a case that may give one has its own.
        let (alone, together): (Vec<_>, Vec<_>) = (group.cases.iter())
            .partition(|case| group.expects_errors() || case.is_known_difference);
        for case in alone {
            let wrong = wrong_answers(&ctx, &group, &[case], Form::Columns).await;
            if !case.is_known_difference {
                faults.extend(wrong);
            } else if wrong.is_empty() {
                faults.insert(case.line, "agrees with PostGIS, so remove its `!`".into());
            }
        }
        if !together.is_empty() {
            faults.extend(wrong_answers(&ctx, &group, &together, Form::Columns).await);
        }
        for case in together.into_iter().step_by(SAMPLE_STEP) {
            faults.extend(wrong_answers(&ctx, &group, &[case], Form::Constants).await);
            if case.args.len() > 1 {
                faults.extend(wrong_answers(&ctx, &group, &[case], Form::OneColumn).await);
            }
        }
    }
    faults
}

async fn wrong_answers(
    ctx: &SessionContext,
    group: &Group<'_>,
    cases: &[&Case<'_>],
    form: Form,
) -> Vec<(usize, String)> {
    let answers = answers(ctx, &group.query(cases, form)).await;
    let fault = |case: &&Case| {
        let outcome = match &answers {
            Ok(answers) if rules::agrees(group, case, &answers[&case.line]) => return None,
            Ok(answers) => format!("gave {}", describe(&answers[&case.line])),
            Err(error) if group.expects_errors() && is_refusal(error) => return None,
            Err(error) => format!("failed, with the cases of its statement: {error}"),
        };
        let sql = group.query(&[case], form);
        let fault = format!("{outcome}\n  PostGIS: {}\n  {sql}", case.want);
        Some((case.line, fault))
    };
    cases.iter().filter_map(fault).collect()
}

async fn answers(ctx: &SessionContext, sql: &str) -> Result<BTreeMap<usize, ScalarValue>> {
    let mut answers = BTreeMap::new();
    for batch in ctx.spatial_sql(sql).await?.collect().await? {
        for row in 0..batch.num_rows() {
            let cell = |column| ScalarValue::try_from_array(batch.column(column), row);
            answers.insert(cell(0)?.to_string().parse().unwrap(), cell(1)?);
        }
    }
    Ok(answers)
}

/// Bad input must be refused on purpose. A panic that was caught says so in its message.
fn is_refusal(error: &DataFusionError) -> bool {
    !matches!(error.find_root(), DataFusionError::Internal(_))
        && !error.to_string().contains("panic")
}

fn describe(answer: &ScalarValue) -> String {
    let ScalarValue::BinaryView(Some(bytes)) = answer else {
        return answer.to_string();
    };
    let (wkb, mut text) = (Wkb::new(bytes), Vec::new());
    let srid = wkb.header().unwrap().srid.unwrap_or(0);
    wkt::write_extended(&wkb.to_geometry().unwrap(), srid, 15, &mut text);
    String::from_utf8(text).unwrap()
}
