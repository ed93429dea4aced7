//! The mode that a CLI is in. Indentation is only a hint, because pasted text loses it.

use crate::syntax::transcript::Line;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Top,
    /// An interface, or a block that takes an interface's lines.
    Interface,
    QosProfile,
    /// A transmit queue, inside one of those two.
    Queue,
    ClassMap,
    PolicyMap,
    SystemQos,
    Acl,
    Vlan,
    /// A VRF, an access-map or a pair of switches, of which only a few lines are read.
    Feature,
    /// A block that is not read.
    Other,
}

impl Mode {
    /// The modes in which every line concerns QoS.
    pub const QOS: &[Self] = &[Self::QosProfile, Self::Queue, Self::ClassMap, Self::PolicyMap, Self::SystemQos];
    pub const ANY: &[Self] = &[
        Self::Top,
        Self::Interface,
        Self::QosProfile,
        Self::ClassMap,
        Self::PolicyMap,
        Self::SystemQos,
        Self::Acl,
        Self::Vlan,
        Self::Feature,
        Self::Other,
    ];
}

/// How the open block sets its lines off, as far as it has shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Indentation {
    #[default]
    Unseen,
    /// Its only lines so far are at the margin, and could as well be global ones.
    Doubtful,
    Flat,
    Indented,
}

/// Where a line stands in relation to the open block.
#[derive(Clone, Copy)]
pub struct Place {
    pub indent: u32,
    /// It is indented further than the block's header.
    pub is_nested: bool,
    /// It is back at the margin of indented text, so outside the block unless only the block takes it.
    pub is_outside: bool,
    pub next_indent: Option<u32>,
}

#[derive(Default)]
pub struct ModeStack {
    mode: Mode,
    header_indent: u32,
    pub indentation: Indentation,
    /// Blocks in this text indent their lines.
    is_text_indented: bool,
    /// The indentation of the line that opened a transmit queue.
    pub queue: Option<u32>,
    has_left: bool,
}

impl ModeStack {
    pub fn mode(&self) -> Mode {
        self.mode
    }

    pub fn is_in(&self, modes: &[Mode]) -> bool {
        modes.iter().any(|mode| *mode == self.mode || *mode == Mode::Queue && self.queue.is_some())
    }

    /// In an interface's own lines, where an indented line is sure to be one more.
    pub fn is_in_port(&self) -> bool {
        self.mode == Mode::Interface && self.queue.is_none() && self.indentation != Indentation::Doubtful
    }

    pub fn enter(&mut self, mode: Mode, place: Place) {
        self.leave();
        (self.mode, self.header_indent, self.indentation) = (mode, place.indent, Indentation::Unseen);
    }

    pub fn leave(&mut self) {
        self.has_left |= self.mode != Mode::Top;
        (self.mode, self.queue) = (Mode::Top, None);
    }

    /// Whether a block has ended since this was last asked.
    pub fn take_left(&mut self) -> bool {
        std::mem::take(&mut self.has_left)
    }

    /// Typed commands have no indentation to go by.
    pub fn expect_flat_text(&mut self) {
        (self.is_text_indented, self.indentation) = (false, Indentation::Flat);
    }

    pub fn is_nested(&self, line: &Line<'_>) -> bool {
        self.mode != Mode::Top && line.indent > self.header_indent
    }

    /// A further command in a block such as `router bgp`, which most of a config is.
    pub fn skips(&self, line: &Line<'_>) -> bool {
        (self.mode, self.indentation) == (Mode::Other, Indentation::Indented)
            && line.indent > self.header_indent
            && line.text.as_bytes().first().is_some_and(u8::is_ascii_lowercase)
    }

    /// Learns what it can from a line's indentation.
    #[inline]
    pub fn place(&mut self, line: &Line<'_>, next: Option<&Line<'_>>) -> Place {
        if self.indentation == Indentation::Doubtful && line.indent > self.header_indent {
            self.leave();
        }
        let is_nested = self.is_nested(line);
        if is_nested {
            (self.is_text_indented, self.indentation) = (true, Indentation::Indented);
        }
        let is_outside = self.is_text_indented && !is_nested && self.indentation != Indentation::Flat;
        Place { indent: line.indent, is_nested, is_outside, next_indent: next.map(|next| next.indent) }
    }
}
