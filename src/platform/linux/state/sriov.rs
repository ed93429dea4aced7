//! What a PF sets for its SR-IOV virtual functions.

use super::{Drift, drift, fill};
use crate::model::*;
use crate::platform::linux::observation::{VfId, VfSetting};

/// No card has more.
const MOST_VFS: usize = 1024;

#[derive(Clone, Copy, Debug)]
pub struct Vf {
    pub id: VfId,
    pub at: Origin,
    pub is_rdma: bool,
    pub mac: Option<Mac>,
    pub mtu: Fact<Mtu>,
    pub vlan: Fact<Option<VlanId>>,
    pub pcp: Fact<Priority>,
}

#[derive(Clone, Debug, Default)]
pub struct Sriov {
    pub vfs: Vec<Vf>,
    /// What the PF's MTU is raised to.
    pub least_mtu: Fact<Mtu>,
}

impl Sriov {
    pub fn raise(&mut self, mtu: Mtu, at: Origin) {
        if self.least_mtu.get() < Some(mtu) {
            self.least_mtu = Fact::Known(mtu, at);
        }
    }

    /// Tools list VFs by their index.
    pub fn position(&self, id: VfId) -> Option<usize> {
        match id {
            VfId::Index(index) if self.vfs.get(usize::from(index)).is_some_and(|vf| vf.id == id) => Some(index.into()),
            _ => self.vfs.iter().rposition(|vf| vf.id == id),
        }
    }

    fn entry(&mut self, id: VfId, at: Origin) -> Option<&mut Vf> {
        let position = self.position(id).unwrap_or(self.vfs.len());
        if position == self.vfs.len() && position < MOST_VFS {
            let (is_rdma, mac, mtu, vlan, pcp) = Default::default();
            self.vfs.push(Vf { id, at, is_rdma, mac, mtu, vlan, pcp });
        }
        self.vfs.get_mut(position)
    }

    pub fn set(&mut self, id: VfId, setting: VfSetting, at: Origin) {
        let Some(vf) = self.entry(id, at) else { return };
        match setting {
            VfSetting::Listed | VfSetting::Pci(_) => {}
            VfSetting::Rdma => vf.is_rdma = true,
            VfSetting::Mac(mac) => vf.mac = Some(mac),
            VfSetting::Mtu(mtu) => vf.mtu = Fact::Known(mtu, at),
            VfSetting::Vlan(vlan) => vf.vlan = Fact::Known(vlan, at),
            VfSetting::VlanUnknown => (vf.vlan, vf.pcp) = (Fact::Unknown, Fact::Unknown),
            VfSetting::Pcp(pcp) => vf.pcp = Fact::Known(pcp, at),
        }
    }

    pub fn fill_from(&mut self, intended: Self) -> Drift {
        let mut all = Vec::new();
        fill!(self from intended: least_mtu);
        for meant in intended.vfs {
            if let Some(vf) = self.entry(meant.id, meant.at) {
                all.extend(drift(meant.vlan, vf.vlan).or(drift(meant.pcp, vf.pcp)));
                vf.is_rdma |= meant.is_rdma;
                fill!(vf from meant: mac, mtu, vlan, pcp);
            }
        }
        all
    }
}
