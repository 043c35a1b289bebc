use rstar::primitives::{GeomWithData, Line};
use rstar::{AABB, RTree};

use crate::algorithm::segment::Segment;
use crate::{Coord, Xy};

/// A path as a linked list, with an index of its edges. An edge goes by the link that starts it.
pub struct Chain {
    links: Vec<Link>,
    edges: RTree<Entry>,
}

type Entry = GeomWithData<Line<Xy>, usize>;

struct Link {
    vertex: Coord,
    previous: Option<usize>,
    next: Option<usize>,
}

impl Chain {
    pub fn new(vertices: &[Coord], is_closed: bool) -> Self {
        let last = vertices.len() - 1;
        let links = vertices.iter().enumerate().map(|(index, &vertex)| Link {
            vertex,
            previous: index.checked_sub(1).or(is_closed.then_some(last)),
            next: (index < last)
                .then_some(index + 1)
                .or(is_closed.then_some(0)),
        });
        let mut chain = Self {
            links: links.collect(),
            edges: RTree::new(),
        };
        chain.edges = RTree::bulk_load((0..=last).filter_map(|link| chain.entry(link)).collect());
        chain
    }

    pub fn vertex(&self, link: usize) -> Coord {
        self.links[link].vertex
    }

    pub fn previous(&self, link: usize) -> Option<usize> {
        self.links[link].previous
    }

    pub fn edge(&self, link: usize) -> Option<Segment> {
        let next = self.links[link].next?;
        Some(Segment::new(self.vertex(link).xy(), self.vertex(next).xy()))
    }

    fn entry(&self, link: usize) -> Option<Entry> {
        self.edge(link)
            .map(|edge| Entry::new(Line::new(edge.from, edge.to), link))
    }

    pub fn has_vertex(&self, place: Xy) -> bool {
        let here = AABB::from_point(place);
        let mut entries = self.edges.locate_in_envelope_intersecting(here);
        entries.any(|entry| entry.geom().from == place || entry.geom().to == place)
    }

    /// Its two links. Of edges equally near, the oldest.
    pub fn nearest_edge(&self, place: Xy) -> Option<(usize, usize)> {
        let nearest = self.edges.nearest_neighbors(&place);
        let from = nearest.iter().map(|entry| entry.data).min()?;
        Some((from, self.links[from].next?))
    }

    pub fn replace(&mut self, link: usize, vertex: Coord) {
        let changed = [self.links[link].previous, Some(link)];
        self.change_edges(changed, |links| links[link].vertex = vertex);
    }

    pub fn insert_after(&mut self, link: usize, vertex: Coord) {
        let (new, next) = (self.links.len(), self.links[link].next);
        self.links.push(Link {
            vertex,
            previous: Some(link),
            next: None,
        });
        self.change_edges([Some(link), Some(new)], |links| {
            (links[link].next, links[new].next) = (Some(new), next);
            if let Some(next) = next {
                links[next].previous = Some(new);
            }
        });
    }

    fn change_edges(&mut self, changed: [Option<usize>; 2], change: impl FnOnce(&mut [Link])) {
        let entries = |chain: &Self| changed.map(|link| chain.entry(link?)).into_iter().flatten();
        for entry in entries(self) {
            self.edges.remove(&entry);
        }
        change(&mut self.links);
        entries(self).for_each(|entry| self.edges.insert(entry));
    }

    pub fn into_vertices(self) -> Vec<Coord> {
        let order = std::iter::successors(Some(0), |&link| self.links[link].next);
        order
            .take(self.links.len())
            .map(|link| self.vertex(link))
            .collect()
    }
}
