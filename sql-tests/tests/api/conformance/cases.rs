//! The case files, and the SQL that runs their cases.

/// The cases under one `=` line.
pub struct Group<'a> {
    /// An expression with a slot such as `{text}` for each argument, or an aggregate of `wkt`.
    pub template: &'a str,
    pub result_type: &'a str,
    pub rule: &'a str,
    pub cases: Vec<Case<'a>>,
}

pub struct Case<'a> {
    pub line: usize,
    pub args: Vec<&'a str>,
    pub want: &'a str,
    pub tolerance: Option<f64>,
    pub is_known_difference: bool,
}

pub fn parse(text: &str) -> Vec<Group<'_>> {
    let mut groups: Vec<Group> = Vec::new();
    let mut is_known_difference = false;
    for (line, text) in (1..).zip(text.lines()) {
        if let Some(heading) = text.strip_prefix("= ") {
            let mut cells = heading.split('\t');
            groups.push(Group {
                template: cells.next().unwrap(),
                result_type: cells.next().expect("a heading names the result's type"),
                rule: cells.next().unwrap_or_default(),
                cases: Vec::new(),
            });
        } else if text.starts_with("! ") {
            is_known_difference = true;
        } else if !text.is_empty() {
            let group = groups.last_mut().expect("a heading comes first");
            let mut cells = text.split('\t');
            let args = cells.by_ref().take(group.slots().len().max(1)).collect();
            group.cases.push(Case {
                line,
                args,
                want: (cells.next()).unwrap_or_else(|| panic!("line {line} has no answer")),
                tolerance: cells.next().map(|cell| cell.parse().unwrap()),
                is_known_difference: std::mem::take(&mut is_known_difference),
            });
        }
    }
    groups
}

/// How the arguments reach the function. Each way takes another path through the engine.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Form {
    Columns,
    Constants,
    OneColumn,
}

impl Group<'_> {
    pub fn expects_errors(&self) -> bool {
        self.result_type == "error"
    }

    /// The types of the arguments. An aggregate has none.
    pub fn slots(&self) -> Vec<&str> {
        self.template.split(['{', '}']).skip(1).step_by(2).collect()
    }

    /// A query for the line and the answer of each case. Only `Form::Columns` takes several.
    pub fn query(&self, cases: &[&Case], form: Form) -> String {
        let (slots, first) = (self.slots(), cases[0]);
        if slots.is_empty() {
            return self.aggregate_query(cases, form);
        }
        let columns: Vec<usize> = match form {
            Form::Columns => (0..slots.len()).collect(),
            Form::Constants => return format!("SELECT {}, {}", first.line, self.call(first, &[])),
            Form::OneColumn if slots.starts_with(&["text", "text"]) => vec![first.line % 2],
            Form::OneColumn => vec![0],
        };
        let rows = cases.iter().map(|case| {
            let cells = columns.iter().map(|&n| match case.args[n].parse::<f64>() {
                Ok(number) if slots[n] == "double" => format!(", {number:?}"),
                _ => format!(", {}", literal(case.args[n], slots[n])),
            });
            format!("({}{})", case.line, cells.collect::<String>())
        });
        let names: String = columns.iter().map(|n| format!(", a{n}")).collect();
        format!(
            "SELECT line, {} FROM (VALUES {}) AS t(line{names})",
            self.call(first, &columns),
            rows.collect::<Vec<_>>().join(", ")
        )
    }

    fn aggregate_query(&self, cases: &[&Case], form: Form) -> String {
        let mut rows = Vec::new();
        for case in cases {
            for (position, row) in case.args[0].split("; ").enumerate() {
                let (k, wkt) = row.split_once(' ').unwrap();
                let wkt = literal(wkt, "text");
                rows.push((position, format!("({}, {k}, {wkt})", case.line)));
            }
        }
        // The rows of the groups take turns.
        rows.sort_by_key(|(position, _)| *position);
        let rows: Vec<_> = rows.into_iter().map(|(_, row)| row).collect();
        let source = format!("(VALUES {}) AS t(line, k, wkt)", rows.join(", "));
        if self.template.contains(" OVER ") {
            let answers = match self.result_type {
                "geometry" => {
                    "ST_AsEWKB(ST_ForceCollection(ST_Collect(coalesce(a, ST_GeomFromText('POINT EMPTY')) ORDER BY k)))"
                }
                _ => "string_agg(coalesce(CAST(a AS TEXT), 'NULL'), ' ' ORDER BY k)",
            };
            let rows = format!("(SELECT line, k, {} AS a FROM {source})", self.template);
            return format!("SELECT line, {answers} FROM {rows} GROUP BY line");
        }
        let call = self.call(cases[0], &[]);
        match form {
            Form::Columns => format!("SELECT line, {call} FROM {source} GROUP BY line"),
            _ => format!("SELECT {}, {call} FROM {source}", cases[0].line),
        }
    }

    /// The template, filled from the case but for the arguments in `columns`.
    fn call(&self, case: &Case, columns: &[usize]) -> String {
        let pieces = self.template.split(['{', '}']).enumerate();
        let call: String = pieces
            .map(|(index, piece)| match (index % 2, index / 2) {
                (0, _) => piece.to_owned(),
                (_, n) if columns.contains(&n) => format!("a{n}"),
                (_, n) => literal(case.args[n], piece),
            })
            .collect();
        match self.result_type {
            "geometry" => format!("ST_AsEWKB({call})"),
            "geography" => format!("ST_AsBinary({call})"),
            _ => call,
        }
    }
}

fn literal(cell: &str, slot: &str) -> String {
    match (cell, slot) {
        ("NULL", "bool") => "CAST(NULL AS BOOLEAN)".to_owned(),
        ("NULL", _) => format!("CAST(NULL AS {slot})"),
        (_, "text") => format!("'{}'", cell.replace('\'', "''")),
        _ => cell.to_owned(),
    }
}
