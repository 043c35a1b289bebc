//! From indexes to indexes.

use datafusion_spatial_geometry::Result;
use datafusion_spatial_geometry::cells::h3::{Cell, Edge, Index, Vertex};

use super::spelling::{
    Answer, from_numbers, from_texts, number_of, of_list, of_one, of_pair, parse, validity,
    with_number,
};
use crate::declare::Function;

pub fn facts() -> Vec<Function> {
    vec![
        validity::<Cell>("h3_is_valid_cell")
            .summary("Whether a number or a text is an H3 cell.")
            .example("h3_is_valid_cell('85283473fffffff')", "true"),
        Function::new("h3_string_to_h3")
            .summary("An index in hexadecimal as a BIGINT.")
            .example("h3_string_to_h3('85283473fffffff')", "599686042433355775")
            .overload("index", number_of),
        Function::new("h3_h3_to_string")
            .summary("An index in hexadecimal.")
            .example("h3_h3_to_string(599686042433355775)", "85283473fffffff")
            .overload("index", |id: i64| format!("{id:x}")),
        of_one("h3_get_resolution", "cell", Cell::resolution)
            .summary("The resolution of a cell.")
            .example("h3_get_resolution('85283473fffffff')", "5"),
        of_one("h3_get_base_cell_number", "cell", Cell::base_cell)
            .summary("The number, from 0 to 121, of a cell's ancestor at resolution 0.")
            .example("h3_get_base_cell_number('85283473fffffff')", "20"),
        of_one("h3_is_res_class_iii", "cell", |cell: Cell| {
            cell.resolution() % 2 == 1
        })
        .summary("Whether a cell's resolution is odd, and so turned against resolution 0.")
        .example("h3_is_res_class_iii('85283473fffffff')", "true"),
        of_one("h3_is_pentagon", "cell", Cell::is_pentagon)
            .summary("Whether a cell is one of the twelve pentagons of its resolution.")
            .example("h3_is_pentagon('85283473fffffff')", "false"),
        of_one("h3_get_icosahedron_faces", "cell", Cell::faces)
            .summary("The faces of the icosahedron, from 0 to 19, that a cell lies on.")
            .example("h3_get_icosahedron_faces('85283473fffffff')[1]", "7"),
        Function::new("h3_get_pentagons")
            .summary("The twelve pentagons of a resolution.")
            .example("h3_get_pentagons(0)[1]", "576636674163867647")
            .overload("resolution", |resolution: i64| {
                Cell::pentagons(resolution).numbers()
            }),
        Function::new("h3_get_pentagons_string")
            .summary("As `h3_get_pentagons`, in hexadecimal.")
            .example("h3_get_pentagons_string(0)[1]", "8009fffffffffff")
            .overload("resolution", |resolution: i64| {
                Cell::pentagons(resolution).texts()
            }),
    ]
}

pub fn hierarchy() -> Vec<Function> {
    vec![
        with_number("h3_cell_to_parent", "cell, resolution", |cell, resolution| cell.parent(resolution).ok())
            .summary("The ancestor of a cell at a resolution.")
            .example("h3_cell_to_parent('85283473fffffff', 0)", "8029fffffffffff"),
        with_number("h3_cell_to_children", "cell, resolution", |cell, resolution| Cell::uncompact(&[cell], resolution))
            .summary("The descendants of a cell at a resolution.")
            .example("cardinality(h3_cell_to_children('85283473fffffff', 7))", "49"),
        with_number("h3_cell_to_children_size", "cell, resolution", Cell::child_count)
            .summary("How many descendants a cell has at a resolution.")
            .example("h3_cell_to_children_size('85283473fffffff', 7)", "49"),
        with_number("h3_cell_to_center_child", "cell, resolution", Cell::centre_child)
            .summary("The descendant at the centre of a cell.")
            .example("h3_cell_to_center_child('85283473fffffff', 6)", "862834707ffffff"),
        with_number("h3_cell_to_child_pos", "cell, resolution", Cell::position)
            .summary("The place of a cell, from 0, among the descendants of its ancestor at a resolution.")
            .example("h3_cell_to_child_pos('85283473fffffff', 4)", "4"),
        Function::new("h3_child_pos_to_cell")
            .summary("The descendant of a cell that has a place, from 0, at a resolution.")
            .example("h3_child_pos_to_cell(0, '85283473fffffff', 6)", "862834707ffffff")
            .overload("position, cell, resolution", |position: i64, id: i64, resolution: i64| Cell::with_id(id)?.child_at(position, resolution).numbers())
            .overload("position, cell, resolution", |position: i64, hex: &str, resolution: i64| parse::<Cell>(hex)?.child_at(position, resolution).texts()),
        of_list("h3_compact_cells", Cell::compact)
            .summary("The fewest cells that stand for a list of different cells of one resolution.")
            .example("h3_compact_cells(h3_cell_to_children('85283473fffffff', 7))[1]", "85283473fffffff"),
        Function::new("h3_uncompact_cells")
            .summary("The descendants of a list of cells at a resolution.")
            .example("cardinality(h3_uncompact_cells(['85283473fffffff'], 6))", "7")
            .overload("cells, resolution", |ids: Vec<Option<i64>>, resolution: i64| from_numbers(ids).map(|cells| Cell::uncompact(&cells, resolution)).numbers())
            .overload("cells, resolution", |hexes: Vec<Option<String>>, resolution: i64| from_texts(hexes).map(|cells| Cell::uncompact(&cells, resolution)).texts()),
    ]
}

pub fn neighbours() -> Vec<Function> {
    vec![
        with_number("h3_grid_disk", "cell, k", |cell, k| (k >= 0).then(|| cell.disk(k)))
            .summary("The cells at most k steps from one.")
            .example("cardinality(h3_grid_disk('85283473fffffff', 2))", "19"),
        with_number("h3_grid_disk_unsafe", "cell, k", |cell, k| away_from_pentagons(cell, k, Cell::disk))
            .summary("As `h3_grid_disk`, but NULL near a pentagon.")
            .example("h3_grid_disk_unsafe('8009fffffffffff', 1) IS NULL", "true"),
        with_number("h3_grid_disk_distances", "cell, k", |cell, k| (k >= 0).then(|| cell.rings(k)))
            .alias("h3_grid_disk_distances_safe")
            .summary("A list of the cells at each distance from 0 to k steps.")
            .example("cardinality(h3_grid_disk_distances('85283473fffffff', 2)[3])", "12"),
        with_number("h3_grid_disk_distances_unsafe", "cell, k", |cell, k| away_from_pentagons(cell, k, Cell::rings))
            .summary("As `h3_grid_disk_distances`, but NULL near a pentagon.")
            .example("cardinality(h3_grid_disk_distances_unsafe('85283473fffffff', 2)[2])", "6"),
        with_number("h3_grid_ring", "cell, k", |cell, k| (k >= 0).then(|| cell.ring(k)))
            .summary("The cells exactly k steps from one.")
            .example("cardinality(h3_grid_ring('8009fffffffffff', 1))", "5"),
        with_number("h3_grid_ring_unsafe", "cell, k", |cell, k| (k >= 0).then(|| cell.plain_ring(k)))
            .summary("As `h3_grid_ring`, but NULL near a pentagon.")
            .example("cardinality(h3_grid_ring_unsafe('85283473fffffff', 2))", "12"),
        Function::new("h3_max_grid_disk_size")
            .summary("The most cells that `h3_grid_disk` gives for k steps.")
            .example("h3_max_grid_disk_size(2)", "19")
            .overload("k", |k: i64| (0..1 << 30).contains(&k).then(|| 3 * k * (k + 1) + 1)),
        of_pair("h3_grid_distance", "a, b", |a, b| a.distance(b).ok())
            .summary("The steps between two cells. NULL if they are far apart, or a pentagon is between them.")
            .example("h3_grid_distance('85283473fffffff', '85283447fffffff')", "1"),
        of_pair("h3_grid_path_cells", "a, b", Cell::path_to)
            .summary("A shortest chain of cells from one to another, with both.")
            .example("h3_grid_path_cells('85283473fffffff', '85283447fffffff')[2]", "85283447fffffff"),
        of_pair("h3_are_neighbor_cells", "a, b", |a, b| (a.resolution() == b.resolution()).then(|| a.edge_to(b).is_some()))
            .summary("Whether two cells of one resolution share an edge.")
            .example("h3_are_neighbor_cells('85283473fffffff', '85283447fffffff')", "true"),
        of_pair("h3_cell_to_local_ij", "origin, cell", |origin, cell| cell.local_ij(origin).map(Vec::from))
            .summary("The two coordinates of a cell on a grid that holds near an origin.")
            .example("h3_cell_to_local_ij('85283473fffffff', '85283473fffffff')[1]", "27"),
        Function::new("h3_local_ij_to_cell")
            .summary("The inverse of `h3_cell_to_local_ij`.")
            .example("h3_local_ij_to_cell('85283473fffffff', 27, 15)", "85283473fffffff")
            .overload("origin, i, j", |id: i64, i: i64, j: i64| Cell::with_id(id)?.at_local_ij(i, j).numbers())
            .overload("origin, i, j", |hex: &str, i: i64, j: i64| parse::<Cell>(hex)?.at_local_ij(i, j).texts()),
    ]
}

pub fn edges_and_vertices() -> Vec<Function> {
    vec![
        validity::<Edge>("h3_is_valid_directed_edge")
            .summary("Whether a number or a text is an edge from a cell to its neighbour.")
            .example("h3_is_valid_directed_edge('115283473fffffff')", "true"),
        of_pair("h3_cells_to_directed_edge", "origin, destination", Cell::edge_to)
            .summary("The edge from a cell to its neighbour.")
            .example("h3_cells_to_directed_edge('85283473fffffff', '85283477fffffff')", "115283473fffffff"),
        of_one("h3_origin_to_directed_edges", "cell", Cell::edges)
            .summary("The edges from a cell to its neighbours.")
            .example("h3_origin_to_directed_edges('85283473fffffff')[1]", "115283473fffffff"),
        of_one("h3_get_directed_edge_origin", "edge", Edge::origin)
            .summary("The cell that an edge leaves.")
            .example("h3_get_directed_edge_origin('115283473fffffff')", "85283473fffffff"),
        of_one("h3_get_directed_edge_destination", "edge", Edge::destination)
            .summary("The cell that an edge enters.")
            .example("h3_get_directed_edge_destination('115283473fffffff')", "85283477fffffff"),
        of_one("h3_directed_edge_to_cells", "edge", |edge: Edge| vec![edge.origin(), edge.destination()])
            .summary("The cell that an edge leaves, and the one that it enters.")
            .example("h3_directed_edge_to_cells('115283473fffffff')[2]", "85283477fffffff"),
        of_one("h3_reverse_directed_edge", "edge", |edge: Edge| edge.destination().edge_to(edge.origin()))
            .summary("The edge that leads the other way.")
            .example("h3_get_directed_edge_origin(h3_reverse_directed_edge('115283473fffffff'))", "85283477fffffff"),
        validity::<Vertex>("h3_is_valid_vertex")
            .summary("Whether a number or a text is a vertex of the grid.")
            .example("h3_is_valid_vertex('22528340bfffffff')", "true"),
        with_number("h3_cell_to_vertex", "cell, number", |cell, number| cell.vertices().get(usize::try_from(number).ok()?).copied())
            .summary("A vertex of a cell, counted from 0. The three cells that meet there give the same index.")
            .example("h3_cell_to_vertex('85283473fffffff', 0)", "22528340bfffffff"),
        of_one("h3_cell_to_vertexes", "cell", Cell::vertices)
            .summary("The vertices of a cell.")
            .example("cardinality(h3_cell_to_vertexes('85283473fffffff'))", "6"),
    ]
}

fn away_from_pentagons<T>(
    cell: Cell,
    k: i64,
    find: fn(Cell, i64) -> Result<T>,
) -> Result<Option<T>> {
    (k >= 0 && !cell.is_near_pentagon(k)?)
        .then(|| find(cell, k))
        .transpose()
}
