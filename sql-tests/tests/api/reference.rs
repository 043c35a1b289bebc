//! `docs/functions.md` is generated from the declarations.

use std::fmt::Write;

use datafusion_spatial_functions::aggregate::Analysis;
use datafusion_spatial_functions::declare::Example;
use datafusion_spatial_functions::tiles;
use datafusion_spatial_functions::{AGGREGATES, WINDOW_FUNCTIONS, families};

const INTRODUCTION: &str = "\
# Functions

<!-- Generated from the declarations: SLT_UPDATE=1 cargo test --workspace --test api reference -->

Names ignore case. A NULL argument gives NULL, and aggregates skip NULLs, unless the entry says otherwise.
SPATIAL stands for GEOMETRY or GEOGRAPHY, and WKT text is accepted for either. Arguments in brackets may be left out.
PostGIS decides what a function means, apart from these [differences](differences.md).

| Operator | Means |
|---|---|
| `a && b` | `ST_BoxesIntersect(a, b)` |
| `a <-> b` | `ST_Distance(a, b)`, on the sphere for GEOGRAPHY |
| `~`, `@`, `~=`, `<#>` | `geometry_contains`, `geometry_within`, `geometry_same` and `geometry_distance_box` |
| `<<`, `>>`, `<<\\|`, `\\|>>` | `geometry_left`, `geometry_right`, `geometry_below` and `geometry_above` |
| `&<`, `&>`, `&<\\|`, `\\|&>` | `geometry_overleft`, `geometry_overright`, `geometry_overbelow` and `geometry_overabove` |
| `&&&`, `~~`, `@@`, `~~=`, `<<->>` | `geometry_overlaps_nd` and the others that end in `_nd` |
| `&/&`, `@>>`, `<<@`, `~==` | `geometry_overlaps_3d` and the others that end in `_3d` |
| `a \\|=\\| b` | `ST_DistanceCPA(a, b)` |

A name that is listed twice, such as `ST_Collect` or `ST_Union`, is the scalar function when it gets two values or a list.
Every aggregate also works with `OVER`, on any frame.
";

struct Entry<'a> {
    name: &'a str,
    aliases: &'a [&'a str],
    signatures: Vec<String>,
    summary: &'a str,
    examples: &'a [Example],
}

fn sections() -> Vec<(&'static str, Vec<Entry<'static>>)> {
    let scalars = families().iter().map(|family| {
        let entries = family.functions.iter().map(|function| Entry {
            name: function.name,
            aliases: &function.aliases,
            signatures: function.signatures().collect(),
            summary: function.summary,
            examples: &function.examples,
        });
        (family.title, entries.collect())
    });
    let aggregates = AGGREGATES.iter().map(|aggregate| Entry {
        name: aggregate.name,
        aliases: aggregate.aliases,
        signatures: vec![aggregate.signature()],
        summary: aggregate.summary,
        examples: std::slice::from_ref(&aggregate.example),
    });
    let analysis = Entry {
        name: Analysis::NAME,
        aliases: &[],
        signatures: vec![Analysis::SIGNATURE.to_owned()],
        summary: Analysis::SUMMARY,
        examples: &[Analysis::EXAMPLE],
    };
    let tile = Entry {
        name: tiles::NAME,
        aliases: &[],
        signatures: vec![tiles::SIGNATURE.to_owned()],
        summary: tiles::SUMMARY,
        examples: &[tiles::EXAMPLE],
    };
    let windows = WINDOW_FUNCTIONS.iter().map(|window| Entry {
        name: window.name,
        aliases: &[],
        signatures: vec![window.signature()],
        summary: window.summary,
        examples: std::slice::from_ref(&window.example),
    });
    scalars
        .chain([
            ("Aggregates", aggregates.chain([analysis, tile]).collect()),
            ("Window functions", windows.collect()),
        ])
        .collect()
}

fn page() -> Result<String, std::fmt::Error> {
    let mut sections = sections();
    let mut page = format!("{INTRODUCTION}\n");
    for (title, _) in &sections {
        let anchor = title.to_lowercase().replace(' ', "-");
        writeln!(page, "- [{title}](#{anchor})")?;
    }
    for (title, entries) in &mut sections {
        writeln!(page, "\n## {title}")?;
        entries.sort_by_key(|entry| entry.name.to_lowercase());
        for entry in entries {
            write!(page, "\n### {}\n\n{}", entry.name, entry.summary)?;
            if !entry.aliases.is_empty() {
                write!(page, " Also `{}`.", entry.aliases.join("`, `"))?;
            }
            writeln!(page, "\n\n```sql")?;
            for signature in &entry.signatures {
                writeln!(page, "-- {signature}")?;
            }
            for Example { sql, result } in entry.examples {
                writeln!(page, "SELECT {sql}; -- {result}")?;
            }
            writeln!(page, "```")?;
        }
    }
    Ok(page)
}

#[test]
fn the_function_reference_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/functions.md");
    let page = page().unwrap();
    if std::env::var_os("SLT_UPDATE").is_some() {
        std::fs::write(path, &page).unwrap();
    }
    assert!(
        std::fs::read_to_string(path)
            .unwrap()
            .lines()
            .eq(page.lines()),
        "run SLT_UPDATE=1 cargo test --workspace --test api reference"
    );
}
