//! Runs the rules on each site, and turns what they find into findings and verdicts.

mod advice;
mod agreement;
mod blame;
mod cite;
mod context;
mod engine;
mod finding;
mod follow_on;
mod gaps;
mod health;
mod next_boot;
mod platforms;
mod policy;
mod queues;
mod rivals;
mod rules;
mod silence;
mod survey;
mod verdict;
mod violation;

pub use agreement::{Agreement, Protection};
pub use context::{is_on_path, largest_packet, packet_size};
pub use finding::{End, Finding, Occurrence, Repair, StepName};
pub use gaps::{Collect, Gap};
pub use health::Health;
pub use policy::{Findings, findings};
pub use rules::no_path::violation as no_path;
pub use rules::roce_filtered;
pub use survey::{Proposal, Survey};
pub use verdict::{Verdict, verdict, verdicts};
pub use violation::{Violation, Violations};

use crate::network::flow::Flow;
use crate::network::{InterfaceId, Network, PortId, Site};

/// One site, with everything that was worked out about it.
pub struct Analysis {
    pub network: Network,
    pub flow: Flow,
    pub violations: Vec<Violation>,
    pub gaps: Vec<Gap>,
    pub agreement: Agreement,
}

impl Analysis {
    pub fn new(site: Site) -> Self {
        Self::of_network(Network::new(rivals::worst_first(site)))
    }

    fn of_network(network: Network) -> Self {
        let flow = Flow::new(&network, &[]);
        Self::of_flow(network, flow)
    }

    pub fn of_flow(network: Network, flow: Flow) -> Self {
        let ((mut violations, gaps, sizes), passes) =
            rayon::join(|| engine::run(&network, &flow), || agreement::Passes::new(&network, &flow));
        rivals::add_violations(&network, &mut violations);
        let agreement = Agreement::new(&network, &flow, passes, sizes, &violations);
        Self { network, flow, violations, gaps, agreement }
    }

    pub fn end(&self, id: PortId) -> End {
        self.end_through(id, InterfaceId::FIRST)
    }

    pub fn end_through(&self, id: PortId, interface: InterfaceId) -> End {
        let port = self.network.port_through(id, interface);
        End {
            alias: port.aliases.first().copied(),
            device: self.network.device(id.device).name,
            port: port.name,
            has_profile: !self.network.device(id.device).profile_files.is_empty(),
            parent: port.interface.subinterface.or(port.bundle).map(|parent| parent.name),
        }
    }
}
