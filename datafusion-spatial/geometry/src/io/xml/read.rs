//! Reading a fragment of XML. A DTD is refused, so no entity is resolved and nothing is fetched.

use std::borrow::Cow;

use roxmltree::{Document, Node, ParsingOptions};

use crate::cancel::checkpoint;
use crate::limits::MAX_RESULT_SIZE;
use crate::{Coord, Dims, Error, Geometry, Result, Shape, refuse};

const MAX_DEPTH: usize = 256;

const MAX_UNDECLARED_PREFIXES: usize = 8;

/// The namespace that a prefix gets if the text does not declare it.
const UNDECLARED: &str = "urn:undeclared";

/// The elements of one format.
#[derive(Debug, Clone, Copy)]
pub struct Vocabulary {
    pub name: &'static str,
    /// The namespaces that prefixes usually stand for, and so do if they are not declared.
    pub prefixes: &'static [(&'static str, &'static str)],
    pub namespaces: &'static [&'static str],
}

impl Vocabulary {
    /// Parses `text`, and reads its root element.
    pub fn read<T>(self, text: &str, read: impl FnOnce(Node) -> Result<T>) -> Result<T> {
        // A fragment that was cut from a document has lost its declarations. An element around it
        // gives them back.
        let (mut source, mut declarations) = (Cow::from(text), Vec::new());
        loop {
            checkpoint();
            let options = ParsingOptions {
                allow_dtd: false,
                nodes_limit: MAX_RESULT_SIZE as u32,
                ..ParsingOptions::default()
            };
            let prefix = match Document::parse_with_options(&source, options) {
                Ok(document) => return read(self.root(&document, !declarations.is_empty())?),
                Err(roxmltree::Error::UnknownNamespace(prefix, _))
                    if declarations.len() < MAX_UNDECLARED_PREFIXES =>
                {
                    prefix
                }
                Err(cause) => refuse!("invalid {}: {cause}", self.name),
            };
            let usual = self.prefixes.iter().find(|(own, _)| *own == prefix);
            let namespace = usual.map_or(UNDECLARED, |(_, namespace)| namespace);
            declarations.push(format!(" xmlns:{prefix}=\"{namespace}\""));
            let body = text.trim_start_matches('\u{feff}');
            let after_declaration = body
                .strip_prefix("<?xml ")
                .and_then(|own| own.split_once("?>"));
            let body = after_declaration.map_or(body, |(_, rest)| rest);
            source = format!("<fragment{}>{body}</fragment>", declarations.concat()).into();
        }
    }

    fn root<'a, 'input>(
        self,
        document: &'a Document<'input>,
        is_wrapped: bool,
    ) -> Result<Node<'a, 'input>> {
        let mut root = document.root_element();
        if is_wrapped {
            let mut elements = root.children().filter(Node::is_element);
            match (elements.next(), elements.next()) {
                (Some(only), None) if text_of(root).trim().is_empty() => root = only,
                _ => refuse!("invalid {}: there must be one root element", self.name),
            }
        }
        let mut ends = Vec::new();
        for element in root.descendants().filter(Node::is_element) {
            checkpoint();
            while ends.pop_if(|end| *end <= element.range().start).is_some() {}
            ends.push(element.range().end);
            if ends.len() > MAX_DEPTH {
                refuse!("elements are nested deeper than the limit of {MAX_DEPTH}");
            }
        }
        if !self.has(root) {
            refuse!(
                "the root element is in a namespace that is not {}'s",
                self.name
            );
        }
        Ok(root)
    }

    /// Whether a node is an element, and no prefix puts it into another namespace.
    fn has(self, node: Node) -> bool {
        node.is_element()
            && node.tag_name().namespace().is_none_or(|own| {
                self.namespaces.contains(&own)
                    || own == UNDECLARED
                    || Some(own) == node.default_namespace()
            })
    }

    /// The elements of this format within `parent`.
    pub fn children<'a, 'input>(
        self,
        parent: Node<'a, 'input>,
    ) -> impl Iterator<Item = Node<'a, 'input>> {
        parent.children().filter(move |child| self.has(*child))
    }

    pub fn named<'a, 'input>(
        self,
        parent: Node<'a, 'input>,
        names: &[&str],
    ) -> impl Iterator<Item = Node<'a, 'input>> {
        (self.children(parent)).filter(|child| names.contains(&child.tag_name().name()))
    }

    /// The first child of a name, which must be there.
    pub fn child<'a, 'input>(
        self,
        parent: Node<'a, 'input>,
        name: &str,
    ) -> Result<Node<'a, 'input>> {
        let found = self.named(parent, &[name]).next();
        found.ok_or_else(|| Error::new(format!("a <{}> has no <{name}>", parent.tag_name().name())))
    }

    pub fn attribute<'a>(self, node: Node<'a, '_>, name: &str) -> Option<&'a str> {
        let is_ours = |namespace| self.namespaces.contains(&namespace);
        node.attributes()
            .find(|own| own.name() == name && own.namespace().is_none_or(is_ours))
            .map(|own| own.value())
    }
}

/// The text directly within an element, which comments may have cut into pieces.
pub fn text_of<'a>(element: Node<'a, '_>) -> Cow<'a, str> {
    let pieces = element.children().filter(Node::is_text);
    let mut text = Cow::from("");
    for piece in pieces.filter_map(|piece| piece.text()) {
        text += piece;
    }
    text
}

pub fn number(text: &str) -> Result<f64> {
    match fast_float2::parse::<f64, _>(text.trim()) {
        Ok(number) if number.is_finite() => Ok(number),
        _ => refuse!("expected a number, but got '{:.40}'", text.trim()),
    }
}

/// Reads the vertices of one value, which has Z only if all of them do.
#[derive(Debug, Default)]
pub struct Positions {
    has_flat: bool,
    has_solid: bool,
}

impl Positions {
    pub fn vertex(&mut self, ordinates: &[f64]) -> Result<Coord> {
        checkpoint();
        match *ordinates {
            [x, y] => {
                self.has_flat = true;
                Ok(Coord::new(x, y))
            }
            [x, y, z] => {
                self.has_solid = true;
                Ok(Coord { x, y, z, m: 0.0 })
            }
            _ => refuse!("a position has 2 or 3 numbers, not {}", ordinates.len()),
        }
    }

    /// Reads `x,y x,y`. Space beside a comma parts no vertices.
    pub fn tuples(&mut self, text: &str, path: &mut Vec<Coord>) -> Result<()> {
        let mut tuple = Vec::with_capacity(3);
        for between_commas in text.split(',').filter(|_| !text.trim().is_empty()) {
            let mut words = between_commas.split_ascii_whitespace();
            tuple.push(number(words.next().unwrap_or_default())?);
            for word in words {
                path.push(self.vertex(&tuple)?);
                tuple.clear();
                tuple.push(number(word)?);
            }
        }
        if !tuple.is_empty() {
            path.push(self.vertex(&tuple)?);
        }
        Ok(())
    }

    /// Whether two vertices are one, in the dimensions that the value has so far.
    pub fn coincide(&self, a: Coord, b: Coord) -> bool {
        a.xy() == b.xy() && (self.has_flat || a.z == b.z)
    }

    pub fn finish(self, mut shape: Shape) -> Geometry {
        // As in PostGIS, a collection with no vertex has Z.
        if !self.has_flat && (self.has_solid || shape.is_multi_or_collection()) {
            return Geometry::new(Dims::XYZ, shape);
        }
        shape.for_each_coord_mut(&mut |vertex| vertex.z = 0.0);
        Geometry::flat(shape)
    }
}
