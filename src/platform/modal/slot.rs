//! A setting as typed, before defaults and inheritance.

use std::mem::{Discriminant, discriminant};

use crate::model::{Fact, LinkPause, Origin};

/// One setting of a block.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Slot<T> {
    #[default]
    Absent,
    Set(T, Origin),
    /// Put back to its default by a `no` form.
    Reset(Origin),
    /// A line that may have set it was not understood.
    Unread,
    /// The switch would refuse the line that sets it.
    Invalid,
}

impl<T: Clone> Slot<T> {
    /// Stands for a line that cannot be used, and that has a finding of its own or not.
    pub fn invalidated(has_finding: bool) -> Self {
        if has_finding { Self::Invalid } else { Self::Unread }
    }

    /// A line that did set the value is trusted over one that may have.
    pub fn doubt(&mut self, has_finding: bool) {
        self.inherit(&Self::invalidated(has_finding));
    }

    pub fn set(&self) -> Option<(T, Origin)> {
        match self {
            Self::Set(value, at) => Some((value.clone(), *at)),
            _ => None,
        }
    }

    pub fn value(&self) -> Option<T> {
        self.set().map(|(value, _)| value)
    }

    /// Equal for slots that say the same, wherever they are written.
    pub fn bare(&self) -> (Discriminant<Self>, Option<T>) {
        (discriminant(self), self.value())
    }

    /// The line that sets it, if one does. `None` where that is not known.
    pub fn line(&self) -> Option<Option<Origin>> {
        (!matches!(self, Self::Unread)).then(|| self.set().map(|(_, at)| at))
    }

    pub fn is_default(&self) -> bool {
        matches!(self, Self::Absent | Self::Reset(_))
    }

    /// Takes what a profile or a port-channel says, where this block says nothing.
    pub fn inherit(&mut self, from: &Self) {
        if self.is_default() && !matches!(from, Self::Absent) {
            *self = from.clone();
        }
    }

    /// `block` is given where an absent line is known to be absent.
    pub fn or_default(&self, default: T, block: Option<Origin>) -> Fact<T> {
        self.optional(block).map(|value| value.unwrap_or(default))
    }

    /// `None` where the setting is known to be absent.
    pub fn optional(&self, block: Option<Origin>) -> Fact<Option<T>> {
        match self {
            Self::Set(value, at) => Fact::Known(Some(value.clone()), *at),
            Self::Reset(at) => Fact::Known(None, at.by_default()),
            Self::Absent => block.map(|at| (None, at.by_default())).into(),
            Self::Unread => Fact::Unknown,
            Self::Invalid => Fact::Poisoned,
        }
    }
}

/// Link pause, from its lines for receiving and for sending.
pub fn link_pause(lines: [Slot<bool>; 2], whole: Option<Origin>) -> Fact<LinkPause> {
    match lines.map(|slot| slot.or_default(false, whole)) {
        [Fact::Known(receive, receive_at), Fact::Known(send, send_at)] => {
            Fact::Known(LinkPause::new(receive, send), if send && !receive { send_at } else { receive_at })
        }
        [Fact::Known(true, at), _] | [_, Fact::Known(true, at)] => Fact::Known(LinkPause::OneWay, at),
        [Fact::Poisoned, _] | [_, Fact::Poisoned] => Fact::Poisoned,
        _ => Fact::Unknown,
    }
}

pub fn inherit_each<T: Clone>(slots: &mut [Slot<T>], from: &[Slot<T>]) {
    for (own, from) in slots.iter_mut().zip(from) {
        own.inherit(from);
    }
}
