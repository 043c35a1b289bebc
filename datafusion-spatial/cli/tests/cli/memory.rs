use crate::{Sandbox, assert_has};

/// Its search for a limit is given folders of the test's own.
#[path = "../../../core/src/engine/memory.rs"]
mod source;

#[test]
fn there_is_a_limit_unless_none_is_asked_for() {
    let show = ["-c", "SHOW datafusion.runtime.memory_limit"];
    let shell = Sandbox::new();
    let bytes = source::default_limit().unwrap().to_string();
    assert_eq!(
        shell.csv(&show),
        shell.csv(&[&["-m", &bytes], &show[..]].concat())
    );
    assert!(!shell.csv(&show).contains("unlimited"));
    assert_has(
        &shell.csv(&[&["-m", "unlimited"], &show[..]].concat()),
        "unlimited",
    );
}

#[test]
fn the_least_limit_of_the_cgroups_holds() {
    let limit = |root: Sandbox| source::cgroup_limit(root.0.path());
    let member = |of: &str| Sandbox::new().with("proc/self/cgroup", of);
    let nested = member("0::/user/job\n")
        .with("sys/fs/cgroup/user/job/memory.max", "max\n")
        .with("sys/fs/cgroup/user/memory.max", "2000\n")
        .with("sys/fs/cgroup/memory.max", "3000\n");
    assert_eq!(limit(nested), Some(2000));
    let first_version = member("5:cpu:/\n4:memory:/docker/abc\n")
        .with("sys/fs/cgroup/memory/memory.limit_in_bytes", "1000\n");
    assert_eq!(limit(first_version), Some(1000));
    assert_eq!(
        limit(member("0::/\n").with("sys/fs/cgroup/memory.max", "max\n")),
        None
    );
}

#[test]
fn a_function_of_a_large_value_that_a_join_repeats_fits() {
    let sql = "SELECT round(avg(ST_Distance(ST_Boundary(c.g), p.g)), 3) AS gap
               FROM (SELECT ST_Point(0.5 + value / 20000.0, 0) g FROM range(10000)) p
               JOIN (SELECT ST_Buffer(ST_Point(0, value), 1, 17000) g FROM range(1)) c ON ST_Contains(c.g, p.g)
               WHERE ST_X(p.g) > 0.9";
    assert_eq!(
        Sandbox::new().csv(&["-m", "200m", "-c", sql]),
        "gap\n0.05\n"
    );
}

#[test]
fn an_aggregate_of_a_large_value_that_a_join_repeats_fits_or_is_refused() {
    let of_copies = |aggregate: &str, copies: usize| {
        format!(
            "SELECT ST_XMax({aggregate}(c.g)) AS edge
             FROM (SELECT ST_Point(value / 20000.0, 0) g FROM range({copies})) p
             JOIN (SELECT ST_Buffer(ST_Point(0, value), 1, 17000) g FROM range(1)) c ON ST_Contains(c.g, p.g)"
        )
    };
    let shell = Sandbox::new();
    let extent = shell.csv(&["-m", "200m", "-c", &of_copies("ST_Extent", 300)]);
    assert_eq!(extent, "edge\n1.0\n");
    let (_, errors) = shell.fail(&["-m", "200m", "-c", &of_copies("ST_Collect", 8000)]);
    assert_has(&errors, "lower datafusion.execution.batch_size");
}

#[test]
fn a_sort_that_outgrows_the_limit_leaves_room_to_merge() {
    let shell = Sandbox::new();
    let make = "COPY (SELECT value * 7919 % 100003 AS id, repeat(md5(value::text), 14) AS note FROM range(100000))
                TO 'wide.parquet' OPTIONS (max_row_group_size 10000)";
    shell.csv(&["-c", make]);
    let sort = "SET datafusion.execution.target_partitions = 2;
                SET datafusion.execution.sort_spill_reservation_bytes = 1048576;
                COPY (FROM 'wide.parquet' ORDER BY id) TO 'sorted.csv'";
    // Whether one thread starves the other depends on their timing.
    for _ in 0..5 {
        assert_eq!(
            shell.csv(&["-m", "80m", "-b", "1024", "-c", sort]),
            "count\n100000\n"
        );
    }
}
