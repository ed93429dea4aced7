//! The values that a fix would replace, for its undoing, and the tools that the host has. `None` is not shown.

use crate::model::{Dscp, Fact, Mtu, Port, PrioritySet, Tos};
use crate::platform::linux::ets::Algorithm;
use crate::platform::linux::firmware::Firmware;
use crate::platform::linux::jobs::{Job, Listed};
use crate::platform::linux::observation::{Control, PauseType};
use crate::platform::linux::state::State;
use crate::platform::linux::vendor::{QosTool, Vendor};

/// The first kernel whose `ice` refuses DCB changes on a bond's member. Intel's own driver refuses them too.
const GUARDS_BONDS: (u16, u16) = (6, 6);
pub const ECN_MASK: &str = "ROCE_CC_PRIO_MASK";
const PARAMETERS: [&str; 4] = ["ROCE_CONTROL", "ROCE_CC_ALGORITHM", ECN_MASK, "LINK_TYPE"];

/// For each priority its class, and for each class its algorithm and share.
pub type Classes = [(u8, Algorithm, u8); 8];

#[derive(Default, PartialEq)]
pub struct Before {
    /// Of the NIC, or of its bond.
    pub mtu: Option<Mtu>,
    /// Receiving, then sending.
    pub pause: Option<(bool, bool)>,
    pub pause_type: Option<(PauseType, bool, bool)>,
    /// A Pollara's no-drop priorities, whatever its pause type.
    pub no_drop: Option<PrioritySet>,
    pub classes: Option<Classes>,
    pub global_class: Option<Option<Tos>>,
    pub cma_tos: Option<Tos>,
    pub driver_dscp: Option<Dscp>,
    pub ecn: [[Option<bool>; 2]; 8],
    pub dcqcn: Option<bool>,
    firmware: [Option<u64>; PARAMETERS.len()],
    /// The classes that its senders have in files of the host.
    pub listed: Vec<Listed>,
    pub has_mstconfig: bool,
    /// A ConnectX under the kernel's own driver, which has none of OFED's sysfs files.
    pub is_inbox: bool,
    pub refuses_qos_in_bond: bool,
}

impl Before {
    pub fn new(state: &State, firmware: &Firmware, mtu: Fact<Mtu>, jobs: &[&Job]) -> Self {
        let ecn = state.ecn.map(|sides| sides.map(|on| on.get()));
        let shows_ofed = ecn.as_flattened().iter().any(Option::is_some) || state.global_class.get().flatten().is_some();
        let shows_inbox = !state.kernel_driver.is_unknown() || state.tool.is_some_and(|tool| tool != QosTool::MlnxQos);
        Self {
            mtu: mtu.get(),
            pause: state.pause_receive.get().zip(state.pause_send.get()),
            pause_type: state.pollara.as_ref().and_then(|own| own.pause()),
            no_drop: state.pollara.as_ref().and_then(|own| own.no_drop),
            classes: classes(state),
            global_class: state.global_class.get(),
            cma_tos: state.cma_tos.get(),
            driver_dscp: state.driver_dscp.get(),
            ecn,
            dcqcn: state.controls[Control::Dcqcn as usize].get(),
            firmware: PARAMETERS.map(|name| firmware.at_next_boot(name)),
            listed: jobs.iter().flat_map(|job| job.listings()).collect(),
            has_mstconfig: state.has_mstconfig,
            is_inbox: shows_inbox && !shows_ofed,
            refuses_qos_in_bond: state.vendor == Some(Vendor::Intel)
                && state.kernel_driver.get().is_none_or(|version| version >= GUARDS_BONDS),
        }
    }

    pub fn of(port: &Port) -> Option<&Self> {
        port.nic.as_ref()?.own_record.as_ref()?.downcast_ref()
    }

    /// A firmware parameter's value at the next boot.
    pub fn parameter(&self, name: &str) -> Option<u64> {
        self.firmware[PARAMETERS.iter().position(|own| *own == name)?]
    }
}

fn classes(state: &State) -> Option<Classes> {
    let (ets, mut all) = (&state.ets, [(0, Algorithm::Strict, 0); 8]);
    for (place, own) in all.iter_mut().enumerate() {
        let algorithm = ets.algorithms[place].get()?;
        let share = ets.shares[place].get().or((algorithm != Algorithm::Ets).then_some(0))?;
        *own = (ets.classes[place].get()?, algorithm, share);
    }
    Some(all)
}
