//! The R-tree of a new layer. It is packed along a Hilbert curve straight into the tables of SQLite's
//! module, which is many times as fast as inserting each box.

use datafusion_spatial_geometry::Rect;
use datafusion_spatial_geometry::cells::hilbert::key_within;
use rusqlite::Connection;

use super::insert::Insert;
use super::quoted;
use crate::cause::Outcome;
use crate::gis::geopackage::rtree::CELL_BYTES;

/// Its depth and the count of its cells.
const NODE_HEAD_BYTES: usize = 4;
const ROOT: i64 = 1;
const VERSION_1_4: i64 = 10400;

/// With its place in the order, and its leaf.
pub const BYTES_PER_CELL: usize = 2 * size_of::<Cell>() + 2 * size_of::<i64>();

#[derive(Clone, Copy)]
pub struct Cell {
    id: i64,
    /// The least and greatest x, and then y.
    bounds: [f32; 4],
}

impl Cell {
    /// `None` for an empty box.
    pub fn new(id: i64, bounds @ Rect { min, max }: Rect) -> Option<Self> {
        let down = |own: f64| {
            if f64::from(own as f32) > own {
                (own as f32).next_down()
            } else {
                own as f32
            }
        };
        let up = |own: f64| -down(-own);
        (!bounds.is_empty()).then(|| Self {
            id,
            bounds: [down(min.x), up(max.x), down(min.y), up(max.y)],
        })
    }
}

/// `cells` are in the order of their ids.
pub fn create(
    database: &Connection,
    [layer, id, geometry]: [&str; 3],
    cells: Vec<Cell>,
    extent: Rect,
) -> Outcome {
    let name = format!("rtree_{layer}_{geometry}");
    let tree = quoted(&name);
    database.execute(
        &format!("CREATE VIRTUAL TABLE {tree} USING rtree(id, minx, maxx, miny, maxy)"),
        [],
    )?;
    if !cells.is_empty() {
        pack(database, &name, &cells, extent)?;
    }
    let version = database.pragma_query_value(None, "user_version", |row| row.get::<_, i64>(0))?;
    let [layer, id, shape] = [layer, id, geometry].map(quoted);
    let [old_is_there, is_there] = ["OLD", "NEW"]
        .map(|row| format!("({row}.{shape} NOTNULL AND NOT ST_IsEmpty({row}.{shape}))"));
    let [same, moved] = ["=", "!="].map(|sign| format!("OLD.{id} {sign} NEW.{id}"));
    let bounds = ["MinX", "MaxX", "MinY", "MaxY"]
        .map(|own| format!("ST_{own}(NEW.{shape})"))
        .join(", ");
    let values = format!("INTO {tree} VALUES (NEW.{id}, {bounds})");
    let (put, remove) = (
        format!("INSERT OR REPLACE {values}"),
        format!("DELETE FROM {tree} WHERE id = OLD.{id}"),
    );
    let of_shape = format!("UPDATE OF {shape}");
    let renumbering = if version < VERSION_1_4 {
        "update3"
    } else {
        "update5"
    };
    let mut triggers = vec![
        ("insert", "INSERT", is_there.clone(), put.clone()),
        (
            "delete",
            "DELETE",
            format!("OLD.{shape} NOTNULL"),
            remove.clone(),
        ),
        (
            "update2",
            &of_shape,
            format!("{same} AND NOT {is_there}"),
            remove.clone(),
        ),
        (
            "update4",
            "UPDATE",
            format!("{moved} AND NOT {is_there}"),
            format!("{remove} OR id = NEW.{id}"),
        ),
        (
            renumbering,
            "UPDATE",
            format!("{moved} AND {is_there}"),
            format!("{remove}; {put}"),
        ),
    ];
    let stays = format!("{same} AND {is_there}");
    if version < VERSION_1_4 {
        triggers.push(("update1", &of_shape, stays, put));
    } else {
        let update =
            format!("UPDATE {tree} SET (minx, maxx, miny, maxy) = ({bounds}) WHERE id = NEW.{id}");
        triggers.push((
            "update6",
            &of_shape,
            format!("{stays} AND {old_is_there}"),
            update,
        ));
        triggers.push((
            "update7",
            &of_shape,
            format!("{stays} AND NOT {old_is_there}"),
            format!("INSERT {values}"),
        ));
    }
    for (suffix, event, condition, action) in triggers {
        let trigger = quoted(&format!("{name}_{suffix}"));
        database.execute(
            &format!("CREATE TRIGGER {trigger} AFTER {event} ON {layer} WHEN {condition} BEGIN {action}; END"),
            [],
        )?;
    }
    Ok(())
}

fn pack(database: &Connection, name: &str, cells: &[Cell], extent: Rect) -> Outcome {
    let nodes = format!("{name}_node");
    let query = format!("DELETE FROM {} RETURNING length(data)", quoted(&nodes));
    let node_bytes = database.query_row(&query, [], |row| row.get::<_, u32>(0))? as usize;
    let fan_out = (node_bytes - NODE_HEAD_BYTES) / CELL_BYTES;

    let key = |cell: &Cell| {
        let [xmin, xmax, ymin, ymax] = cell.bounds.map(f64::from);
        key_within(Rect::new(xmin, ymin, xmax, ymax).center(), extent) as u64
    };
    let order = cells.iter().zip(0..=u32::MAX.into());
    let mut order =
        Vec::from_iter(order.map(|(cell, position): (_, u64)| key(cell) << 32 | position));
    order.sort_unstable();
    let positions = || order.iter().map(|own| *own as u32 as usize);
    let mut level = Vec::from_iter(positions().map(|own| cells[own]));

    let (mut next, mut node) = (ROOT + 1, Vec::new());
    for depth in 0_u16.. {
        let (groups, is_root) = (
            Vec::from_iter(level.chunks(fan_out)),
            level.len() <= fan_out,
        );
        let first = if is_root { ROOT } else { next };
        let node_of = |cell: usize| first + (cell / fan_out) as i64;
        Insert::new(database, &nodes, 2).rows(groups.len(), |group, values| {
            write_node(if is_root { depth } else { 0 }, groups[group], &mut node);
            node.resize(node_bytes, 0);
            values
                .push(first + group as i64)
                .and_then(|()| values.push(&node))
        })?;
        if depth == 0 {
            let mut leaves = vec![0; cells.len()];
            (positions().enumerate()).for_each(|(rank, own)| leaves[own] = node_of(rank));
            Insert::new(database, &format!("{name}_rowid"), 2).rows(
                cells.len(),
                |own, values| {
                    values
                        .push(cells[own].id)
                        .and_then(|()| values.push(leaves[own]))
                },
            )?;
        } else {
            Insert::new(database, &format!("{name}_parent"), 2).rows(
                level.len(),
                |own, values| {
                    values
                        .push(level[own].id)
                        .and_then(|()| values.push(node_of(own)))
                },
            )?;
        }
        if is_root {
            break;
        }
        next += groups.len() as i64;
        level = (groups.iter().zip(first..))
            .map(|(group, id)| around(id, group))
            .collect();
    }
    Ok(())
}

fn write_node(depth: u16, cells: &[Cell], node: &mut Vec<u8>) {
    node.clear();
    node.extend(
        [depth, cells.len() as u16]
            .map(u16::to_be_bytes)
            .as_flattened(),
    );
    for cell in cells {
        node.extend(cell.id.to_be_bytes());
        node.extend(cell.bounds.map(f32::to_be_bytes).as_flattened());
    }
}

fn around(id: i64, cells: &[Cell]) -> Cell {
    let bounds = cells
        .iter()
        .fold(cells[0].bounds, |a, Cell { bounds: b, .. }| {
            [
                a[0].min(b[0]),
                a[1].max(b[1]),
                a[2].min(b[2]),
                a[3].max(b[3]),
            ]
        });
    Cell { id, bounds }
}
