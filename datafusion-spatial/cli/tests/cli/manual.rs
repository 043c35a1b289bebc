//! The SQL with which a page of the manual opens runs as it stands, in an empty folder.

use crate::Sandbox;

const PAGES: &str = "changes copy delta dialects differences files formats indexes joins locations maps nearest \
                     other-engines pruning sql streaming transform types upkeep versions";

#[test]
fn the_first_example_of_each_page_runs() {
    for page in PAGES.split(' ') {
        let path = format!("{}/../../docs/{page}.md", env!("CARGO_MANIFEST_DIR"));
        let text = std::fs::read_to_string(path).unwrap();
        let example = text.split("```").find_map(|part| part.strip_prefix("sql"));
        let name = format!("{page}.sql");
        let sandbox = Sandbox::new().with(&name, example.unwrap());
        assert_ne!(sandbox.csv(&["-f", &name]), "", "{page}");
    }
}
