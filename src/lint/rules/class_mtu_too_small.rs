//! The largest RoCE packet does not fit the MTU of the no-drop class.

use super::prelude::*;

impl Check for super::ClassMtuTooSmall {
    fn hop(context: &Context<'_>, hop: &HopView<'_>, found: &mut Violations) {
        let Some(port) = hop.receiving.filter(|_| hop.reach != Reach::Plain) else { return };
        let is_small = |class| port.class(class).and_then(|own| own.mtu?.get()).is_some_and(|mtu| Some(mtu) < hop.size);
        if hop.crossing.class.is_none_or(is_small) {
            found.against(port.id, hop.from, too_small(context, hop, port).or_else(|| none_fits(context, hop, port)));
        }
    }
}

fn too_small(context: &Context<'_>, hop: &HopView<'_>, port: PortView<'_>) -> Option<Diagnostic> {
    let (size, class) = hop.size.zip(hop.crossing.class)?;
    let small_mtu = |class: ClassId| port.class(class)?.mtu?.known().filter(|(mtu, _)| *mtu < size);
    let (mtu, at) = small_mtu(class)?;
    // Where the marking is one of several, none may fit.
    if context.flow.candidates.get(&hop.crossing.next.packets).iter().any(|own| own.class.and_then(small_mtu).is_none())
    {
        return None;
    }
    let message = text!(
        "RoCE packets of {size} bytes do not fit the no-drop class's own MTU of {mtu}, whatever the port allows. Small messages and unmarked jumbo pings work, and large messages are lost."
    );
    let is_forgotten = !at.is_written() && port.interface.mtu.get().is_some_and(Mtu::is_jumbo);
    let found = diagnostic(Rule::ClassMtuTooSmall, cause_of(port.class(class)?.handle), message, mtu_line(mtu, at))
        .citing(size_line(context, hop))
        .fixed_by(Remedy::SetClassMtu { class, mtu: ample_mtu(context, port.id, size) });
    Some(found.certain(is_on_path(hop) && (!hop.stream.size_assumed || is_forgotten)))
}

/// With the classifier not shown, RoCE either misses the no-drop classes or does not fit them.
fn none_fits(context: &Context<'_>, hop: &HopView<'_>, port: PortView<'_>) -> Option<Diagnostic> {
    let size = hop.size.filter(|_| hop.crossing.class.is_none() && hop.crossing.outcome == Outcome::Unproven)?;
    let lossless = (0..).map_while(ClassId::new).zip(port.classes.iter()).filter(|(_, class)| class.is_lossless());
    let (id, class) = lossless.max_by_key(|(_, class)| class.mtu.and_then(|mtu| mtu.get()).unwrap_or(size))?;
    let (mtu, at) = class.mtu?.known().filter(|(mtu, _)| *mtu < size)?;
    let message = text!(
        "RoCE packets of {size} bytes do not fit the no-drop class's own MTU of {mtu}. Their class is not shown, but either they are in this one and large messages are lost, or they are not lossless."
    );
    let found = diagnostic(Rule::ClassMtuTooSmall, cause_of(class.handle), message, mtu_line(mtu, at))
        .citing(size_line(context, hop))
        .fixed_by(Remedy::SetClassMtu { class: id, mtu: ample_mtu(context, port.id, size) });
    Some(found.certain(false))
}
