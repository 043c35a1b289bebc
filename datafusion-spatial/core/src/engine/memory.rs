//! The memory limit of an engine that is given none.

use std::path::Path;

/// The rest is for what the pool does not count, such as batches on their way through a plan.
pub fn default_limit() -> Option<usize> {
    let mut system = sysinfo::System::new();
    system.refresh_memory_specifics(sysinfo::MemoryRefreshKind::nothing().with_ram());
    let machine = Some(system.total_memory()).filter(|&bytes| bytes > 0);
    let least = machine
        .into_iter()
        .chain(cgroup_limit(Path::new("/")))
        .min()?;
    Some(usize::try_from(least / 4 * 3).unwrap_or(usize::MAX))
}

/// The least limit of this process's cgroup and of those above it, in version 1 or 2.
///
/// `sysinfo` reads only the topmost, which misses that of a systemd unit or a batch job.
pub fn cgroup_limit(root: &Path) -> Option<u64> {
    let memberships = std::fs::read_to_string(root.join("proc/self/cgroup")).ok()?;
    let limit_in = |membership: &str| {
        let (controllers, group) = membership.split_once(':')?.1.split_once(':')?;
        let (mount, file) = match controllers {
            "" => ("sys/fs/cgroup", "memory.max"),
            _ if controllers.split(',').any(|name| name == "memory") => {
                ("sys/fs/cgroup/memory", "memory.limit_in_bytes")
            }
            _ => return None,
        };
        // A container may see its own group at the mount point, and none of the folders named.
        let groups = Path::new(group.trim_start_matches('/')).ancestors();
        let texts = groups.filter_map(|group| {
            std::fs::read_to_string(root.join(mount).join(group).join(file)).ok()
        });
        texts
            .filter_map(|text| text.trim().parse::<u64>().ok())
            .min()
    };
    memberships.lines().filter_map(limit_in).min()
}
