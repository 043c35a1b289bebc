//! The syntax of WKT: `KEYWORD[text, number, NODE[..]]`.

use crate::{Result, refuse};

const MAX_DEPTH: usize = 64;

#[derive(Debug, Default)]
pub struct Node {
    /// In upper case.
    pub keyword: String,
    /// The texts, numbers and bare words, in order.
    pub values: Vec<String>,
    pub children: Vec<Node>,
}

impl Node {
    pub fn is(&self, keywords: &[&str]) -> bool {
        keywords.contains(&self.keyword.as_str())
    }

    pub fn all<'a>(&'a self, keywords: &'a [&str]) -> impl Iterator<Item = &'a Self> {
        self.children.iter().filter(|own| own.is(keywords))
    }

    pub fn child(&self, keywords: &[&str]) -> Option<&Self> {
        self.children.iter().find(|own| own.is(keywords))
    }

    pub fn needed(&self, keywords: &[&str]) -> Result<&Self> {
        match self.child(keywords) {
            Some(child) => Ok(child),
            None => refuse!("its {} has no {}", self.keyword, keywords[0]),
        }
    }

    pub fn text(&self, position: usize) -> &str {
        self.values.get(position).map_or("", String::as_str)
    }

    pub fn number(&self, position: usize) -> Result<f64> {
        match self.text(position).parse::<f64>() {
            Ok(number) if number.is_finite() => Ok(number),
            _ => refuse!(
                "its {} has '{:.40}' in place of a number",
                self.keyword,
                self.text(position)
            ),
        }
    }
}

/// A node without a keyword, around those of the text. Esri puts a vertical system after the first.
pub fn parse(mut text: &str) -> Result<Node> {
    let mut open = vec![Node::default()];
    loop {
        text = text.trim_start_matches(|own: char| own.is_whitespace() || own == ',');
        let depth = open.len() - 1;
        if let Some(rest) = text.strip_prefix([']', ')']) {
            let Some(node) = open.pop().filter(|_| depth > 0) else {
                refuse!("it closes a bracket that is not open");
            };
            open[depth - 1].children.push(node);
            text = rest;
        } else if let Some(rest) = text.strip_prefix('"') {
            let (value, rest) = quoted(rest)?;
            open[depth].values.push(value);
            text = rest;
        } else if text.is_empty() {
            return match open.pop().filter(|_| depth == 0) {
                Some(root) => Ok(root),
                None => refuse!("it ends within a bracket"),
            };
        } else {
            let (word, rest) = text.split_at(
                text.find([',', '[', ']', '(', ')', '"'])
                    .unwrap_or(text.len()),
            );
            text = rest.strip_prefix(['[', '(']).unwrap_or(rest);
            if text.len() == rest.len() {
                open[depth].values.push(word.trim().to_owned());
            } else if depth == MAX_DEPTH {
                refuse!("it is nested more than {MAX_DEPTH} deep");
            } else {
                let keyword = word.trim().to_ascii_uppercase();
                open.push(Node {
                    keyword,
                    ..Node::default()
                });
            }
        }
    }
}

/// Up to the closing quote, and what follows it. Two quotes stand for one.
fn quoted(mut text: &str) -> Result<(String, &str)> {
    let mut value = String::new();
    while let Some((piece, rest)) = text.split_once('"') {
        value.push_str(piece);
        let Some(rest) = rest.strip_prefix('"') else {
            return Ok((value, rest));
        };
        value.push('"');
        text = rest;
    }
    refuse!("it ends within a quoted name")
}
