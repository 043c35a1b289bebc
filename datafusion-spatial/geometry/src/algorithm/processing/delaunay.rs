//! The [Delaunay triangulation](https://en.wikipedia.org/wiki/Delaunay_triangulation#Incremental) of a
//! shape's vertices, built by `spade` one vertex at a time.

use std::ops::ControlFlow;

use spade::handles::{DirectedEdgeHandle, VertexHandle};
use spade::{CdtEdge, ConstrainedDelaunayTriangulation, HasPosition, Point2, Triangulation};

use crate::algorithm::convex_hull::{checked_vertices, sort_distinct, without_m};
use crate::algorithm::segment::orientation;
use crate::cancel::checkpoint;
use crate::{
    BoxTree, Coord, Geometry, Prepared, Rect, Result, Shape, Wkb, Xy, box_distance, refuse,
};

pub(super) struct Site(pub Coord);

impl HasPosition for Site {
    type Scalar = f64;

    fn position(&self) -> Point2<f64> {
        Point2::new(self.0.x, self.0.y)
    }
}

pub(super) type Mesh = ConstrainedDelaunayTriangulation<Site>;
/// Its face is on its left.
pub(super) type Edge<'a> = DirectedEdgeHandle<'a, Site, (), CdtEdge<()>, ()>;

pub(super) fn coord(vertex: VertexHandle<Site, (), CdtEdge<()>, ()>) -> Coord {
    vertex.data().0
}

/// A collection of triangles. Vertices within `tolerance` count as one. Z is kept.
pub fn delaunay_triangles(wkb: Wkb, tolerance: f64) -> Result<Geometry> {
    let mesh = triangulate(&sites(wkb, tolerance)?)?;
    let triangles = mesh.iter().flat_map(Mesh::inner_faces).map(|face| {
        let [a, b, c] = face.vertices().map(coord);
        Shape::Polygon(vec![vec![a, b, c, a]])
    });
    Ok(without_m(
        wkb.header()?.dims,
        Shape::Collection(triangles.collect()),
    ))
}

/// The edges of [`delaunay_triangles`]. Vertices on one line have edges too.
pub fn delaunay_edges(wkb: Wkb, tolerance: f64) -> Result<Geometry> {
    let sites = sites(wkb, tolerance)?;
    let lines = match triangulate(&sites)? {
        Some(mesh) => {
            let edges = mesh.undirected_edges();
            edges
                .map(|edge| edge.vertices().map(coord).into())
                .collect()
        }
        None => sites.windows(2).map(Vec::from).collect(),
    };
    Ok(without_m(wkb.header()?.dims, Shape::MultiLineString(lines)))
}

/// The vertices in order of position, without those within `tolerance` of an earlier one.
pub(super) fn sites(wkb: Wkb, tolerance: f64) -> Result<Vec<Coord>> {
    if !(0.0..).contains(&tolerance) {
        refuse!("the tolerance must be 0 or more, but is {tolerance}");
    }
    let mut sites = checked_vertices(wkb)?;
    sort_distinct(&mut sites);
    if tolerance == 0.0 {
        return Ok(sites);
    }
    let (tree, mut is_merged) = (tree_of(&sites), vec![false; sites.len()]);
    let mut kept = Vec::new();
    for (index, &site) in sites.iter().enumerate() {
        if !is_merged[index] {
            kept.push(site);
            let here = Rect::around([site.xy()]);
            let is_near = |bounds: &Rect| box_distance(bounds, &here) < tolerance;
            for_each_item(&tree, is_near, |near| is_merged[near] = true);
        }
    }
    Ok(kept)
}

/// `None` if the sites, which must be distinct, make no triangle.
pub(super) fn triangulate(sites: &[Coord]) -> Result<Option<Mesh>> {
    // Random order bounds the number of flips, which `spade`'s bulk loading does not.
    let mut sites = sites.to_vec();
    fastrand::Rng::with_seed(0).shuffle(&mut sites);
    let is_off_line = |&i: &usize| orientation(sites[0].xy(), sites[1].xy(), sites[i].xy()).is_ne();
    let Some(third) = (2..sites.len()).find(is_off_line) else {
        return Ok(None);
    };
    // Until there is a triangle, each insertion sorts all the vertices.
    sites.swap(2, third);
    let mut mesh = Mesh::new();
    let mut rest = &sites[..];
    while !rest.is_empty() {
        let round;
        (round, rest) = rest.split_at(mesh.num_vertices().max(3).min(rest.len()));
        // Within a round each site is near the one before, where the search for it starts.
        let mut order = Vec::with_capacity(round.len());
        for_each_item(&tree_of(round), |_| true, |item| order.push(round[item]));
        for site in order {
            checkpoint();
            if mesh.insert(Site(site)).is_err() {
                refuse!(
                    "to be triangulated, x and y must be 0 or between 1e-42 and 1e60 in size, \
                     but a vertex is ({:?} {:?})",
                    site.x,
                    site.y
                );
            }
        }
    }
    Ok(Some(mesh))
}

/// Makes the edges of polygons edges of the mesh.
pub(super) fn fix_rings(mesh: &mut Mesh, solid: &Prepared) -> Result<()> {
    for (_, ring) in solid.paths().filter(|(role, _)| role.is_ring()) {
        for ends in ring.array_windows::<2>() {
            checkpoint();
            let find = |end: Xy| Some(mesh.locate_vertex(Site(end.into()).position())?.fix());
            if let [Some(from), Some(to)] = ends.map(find)
                && mesh.try_add_constraint(from, to).is_empty()
            {
                let Xy { x, y } = ends[0];
                refuse!(
                    "the polygon edge that starts at ({x} {y}) crosses another; \
                     repair the value with ST_MakeValid"
                );
            }
        }
    }
    Ok(())
}

fn tree_of(sites: &[Coord]) -> BoxTree {
    let boxes: Vec<_> = sites.iter().map(|site| Rect::around([site.xy()])).collect();
    BoxTree::sorted(&boxes)
}

fn for_each_item(tree: &BoxTree, test: impl Fn(&Rect) -> bool, mut visit: impl FnMut(usize)) {
    let _ = tree.descend(test, |item, _| {
        visit(item);
        ControlFlow::<()>::Continue(())
    });
}
