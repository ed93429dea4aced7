//! Which NICs a job sends on. Each application has its own syntax for a list of devices.

use super::{Application, Job};
use crate::model::{Address, Origin, Text};

impl Job {
    /// `device` is the NIC's RDMA device, if that is known.
    pub fn covers(&self, device: Option<Text>) -> bool {
        self.sends() && self.devices.is_none_or(|list| self.lists(&list, device))
    }

    fn lists(&self, list: &str, device: Option<Text>) -> bool {
        let (excludes, list) = list.strip_prefix('^').map_or((false, list), |rest| (true, rest));
        let Some(device) = device else {
            // UCX's list may hold nothing but netdevs, for TCP.
            let names_rdma = list.contains([':', '_']) || list.contains("roce") || list.contains("rdma");
            return excludes || names_rdma || self.application != Application::Ucx;
        };
        let (device, port) = device.split_once('/').unwrap_or((&device, "1"));
        // NCCL takes each name as a prefix, unless `=` leads the list.
        let by_prefix = self.application == Application::Nccl && !list.starts_with('=');
        let is_listed = list.trim_start_matches('=').split(',').filter(|entry| !entry.is_empty()).any(|entry| {
            let mut parts = entry.split(':');
            let name = parts.next().unwrap_or(entry);
            let is_port = parts.next().is_none_or(|own| own == port || own.parse::<u8>().is_err());
            is_port && (name == device || by_prefix && device.starts_with(name) || is_in_range(name, device))
        });
        is_listed != excludes
    }

    /// Whether it is a mount whose server is in the subnet of one of these.
    pub fn is_near<'a>(&self, mut addresses: impl Iterator<Item = &'a (Address, Origin)>) -> bool {
        self.address.is_some_and(|ip| addresses.any(|(own, _)| Address { ip, ..*own }.subnet() == own.subnet()))
    }
}

/// Whether a pattern such as `mlx5_[0-3]` takes in a device.
fn is_in_range(pattern: &str, device: &str) -> bool {
    let test = || {
        let (prefix, rest) = pattern.split_once('[')?;
        let (range, suffix) = rest.split_once(']')?;
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let number: u32 = device.strip_prefix(prefix)?.strip_suffix(suffix)?.parse().ok()?;
        Some((first.parse().ok()?..=last.parse().ok()?).contains(&number))
    };
    test() == Some(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn covers(application: Application, list: &str) -> bool {
        Job { devices: Some(list.into()), ..Job::new(application, Origin::default()) }.covers(Some("mlx5_10".into()))
    }

    #[test]
    fn only_nccl_matches_by_prefix() {
        let nccl = ["mlx5", "mlx5_1:1", "=mlx5_1", "^mlx5_10", "^=mlx5_1"].map(|list| covers(Application::Nccl, list));
        assert_eq!(nccl, [true, true, false, false, true]);
        let ucx = ["mlx5_1", "^mlx5_1:1", "mlx5_[8-11]:1", "mlx5_[0-3]:1"].map(|list| covers(Application::Ucx, list));
        assert_eq!(ucx, [false, true, true, false]);
    }
}
