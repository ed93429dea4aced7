//! Decides from its content which platforms a file is about, and has each read its share.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::captured;
use super::descriptor::{Claim, Reader};
use super::marker::{Marker, Strength};
use super::score::{Scorer, Scores};
use super::{FileName, Fragment, FragmentKind, cabling, descriptor, fleet, lookalike, unsupported};
use crate::base::error::Result;
use crate::model::{Cable, Platform, Text};
use crate::syntax::transcript::{Document, Segment};
use crate::syntax::words::RareWords;

/// Everything found in one file.
#[derive(Clone, Debug, Default)]
pub struct Contents {
    pub fragments: Vec<Fragment>,
    pub cables: Vec<Cable>,
    /// The platform and device name of a config that cannot be read.
    pub unsupported: Option<(&'static str, Option<Text>)>,
    /// What the file is, where it only looks like input.
    pub lookalike: Option<&'static str>,
}

impl Contents {
    pub fn is_recognised(&self) -> bool {
        !self.fragments.is_empty() || !self.cables.is_empty()
    }
}

/// The platform that `rocelint.toml` gives the device of this name.
pub type Declared<'a> = &'a dyn Fn(&str) -> Option<Platform>;

pub fn read(document: &Document<'_>, declared: Declared<'_>) -> Result<Contents> {
    if let Some(text) = document.text_without_log_messages() {
        return read(&Document::new(document.path, &text), declared);
    }
    if let lookalike @ Some(_) = lookalike::kind(document) {
        return Ok(Contents { lookalike, ..Contents::default() });
    }
    let read_one = |document: &Document<'_>| read_devices(document, declared);
    if let Some(contents) = fleet::read_host_file(document, &read_one)? {
        return Ok(contents);
    }
    if let Some(cables) = cabling::read(document)? {
        return Ok(Contents { cables, ..Contents::default() });
    }
    let mut replies = Vec::new();
    let taken = fleet::read_runs(document, &read_one, &mut replies)?;
    let mut contents = if taken.is_empty() { read_one(document)? } else { read_one(&document.without(&taken))? };
    contents.fragments.extend(replies);
    Ok(contents)
}

/// For text that is about one device, or that names its devices in prompts and `hostname` lines.
fn read_devices(document: &Document<'_>, declared: Declared<'_>) -> Result<Contents> {
    let mut contents = Contents::default();
    let without_reports = lookalike::without_own_output(document);
    read_shares(without_reports.as_ref().unwrap_or(document), Platform::ALL, declared, &mut contents)?;
    if without_reports.is_some() && !contents.is_recognised() && contents.unsupported.is_none() {
        contents.lookalike = Some("a report");
    }
    captured::note(document, &mut contents.fragments);
    for fragment in &mut contents.fragments {
        fragment.is_cut_short |= document.is_cut_short(fragment.name);
    }
    Ok(contents)
}

/// Lets each of `platforms` pick out its own lines, and shares out the rest.
fn read_shares(
    document: &Document<'_>,
    platforms: &[Platform],
    declared: Declared<'_>,
    contents: &mut Contents,
) -> Result<()> {
    let scan = Scan::new(document);
    for (position, platform) in platforms.iter().enumerate() {
        if let Reader::Lines(read) = descriptor(*platform).reader
            && scan.has_marker(*platform)
        {
            let Claim { fragments, lines } = read(document)?;
            contents.fragments.extend(fragments);
            if !lines.is_empty() {
                return read_shares(&document.without(&lines), &platforms[position + 1..], declared, contents);
            }
        }
    }
    let Claim { fragments, lines } = scan.read_segments(declared, &mut contents.unsupported);
    let has_config =
        contents.unsupported.is_some() || fragments.iter().any(|found| found.kind == FragmentKind::CompleteConfig);
    contents.fragments.extend(fragments);
    for platform in Platform::ALL {
        if let Reader::Rest(read) = descriptor(*platform).reader
            && (!has_config || scan.has_marker(*platform))
        {
            let rest = (!lines.is_empty()).then(|| document.without(&lines));
            contents.fragments.extend(read(rest.as_ref().unwrap_or(document))?);
        }
    }
    Ok(())
}

/// Who has the best score in a segment.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Winner {
    Nobody,
    /// The platform that reads it, and one that fits as well.
    Supported(Platform, Option<Platform>),
    Unsupported(&'static str),
}

impl Winner {
    /// An unsupported platform wins a tie, since it is safer to skip a config than to misread it.
    fn of(scores: &Scores) -> (Self, Strength) {
        let mut best = (Self::Nobody, Strength::None);
        for platform in Platform::ALL.iter().copied() {
            let strength = scores.supported(platform);
            match best {
                _ if !matches!(descriptor(platform).reader, Reader::Segments(_)) => {}
                (_, to_beat) if strength > to_beat => best = (Self::Supported(platform, None), strength),
                (Self::Supported(first, _), to_beat) if strength == to_beat => {
                    // One stray line does not outweigh a whole config.
                    best.0 = match (scores.marks(first), scores.marks(platform)) {
                        (3.., 0 | 1) => best.0,
                        (0 | 1, 3..) => Self::Supported(platform, None),
                        _ => Self::Supported(first, Some(platform)),
                    }
                }
                _ => {}
            }
        }
        let rival = if let Self::Supported(platform, _) = best.0 { scores.marks(platform) } else { 0 };
        // One stray line, of either side, does not outweigh a whole config.
        let is_proven = rival > 2 || rival == 2 && best.1 == Strength::Header;
        for (label, strength, marks) in scores.unsupported().rev() {
            let is_stray = is_proven && marks < 2 && label != unsupported::NEXUS_7000;
            let outweighs = marks >= 2 && rival < 2 && matches!(best.0, Self::Supported(..));
            if strength > Strength::None && strength >= best.1 && !is_stray || outweighs {
                best = (Self::Unsupported(label), strength);
            }
        }
        best
    }
}

/// A file's segments, each with its scores.
struct Scan<'d> {
    document: &'d Document<'d>,
    segments: Vec<Segment<'d>>,
    scores: Vec<Scores>,
    whole: Scores,
    /// It has a word that marks a platform which no line or prompt has shown.
    has_rare_word: bool,
}

fn takes_rest(platform: Platform) -> bool {
    matches!(descriptor(platform).reader, Reader::Rest(_))
}

fn rare_words(is_wanted: fn(Platform) -> bool) -> RareWords {
    let markers = Platform::ALL.iter().filter(|own| is_wanted(**own)).flat_map(|own| descriptor(*own).markers);
    RareWords::new(&markers.flat_map(Marker::rare_words).collect::<Vec<_>>())
}

impl<'d> Scan<'d> {
    fn new(document: &'d Document<'d>) -> Self {
        static ALL: LazyLock<RareWords> = LazyLock::new(|| rare_words(|_| true));
        static OTHERS: LazyLock<RareWords> = LazyLock::new(|| rare_words(|platform| !takes_rest(platform)));
        let (segments, mut scorer, mut whole) = (document.segments(), Scorer::new(), Scores::default());
        let scores: Vec<Scores> = segments.iter().map(|segment| scorer.score(segment)).collect();
        scores.iter().for_each(|own| whole.add(own));
        // A host's words are not rare in its own output.
        let is_host = Platform::ALL.iter().all(|own| !takes_rest(*own) || whole.supported(*own) > Strength::None);
        let words = if is_host { &OTHERS } else { &ALL };
        Self { document, segments, scores, whole, has_rare_word: words.may_be_in(document.text) }
    }

    fn has_marker(&self, platform: Platform) -> bool {
        self.whole.supported(platform) > Strength::None
            || descriptor(platform).markers.iter().any(|marker| marker.is_in_file(self.document, self.has_rare_word))
    }

    fn scored(&self) -> impl Iterator<Item = (&Segment<'d>, &Scores)> {
        self.segments.iter().zip(&self.scores)
    }

    /// One for each segment.
    fn winners(&self, declared: Declared<'_>) -> Vec<Winner> {
        // What was typed at one switch's prompt is judged together.
        let mut sessions: FxHashMap<Option<Text>, Scores> = FxHashMap::default();
        for (segment, own) in self.scored().filter(|(segment, _)| segment.command().is_some()) {
            sessions.entry(segment.device()).or_default().add(own);
        }
        let of_file = Winner::of(&self.whole);
        let declared_for_file = declared(FileName::new(self.document.file_name()).stem);
        let winner = |(segment, own): (&Segment<'_>, &Scores)| {
            let name = segment.hostname.or(segment.device());
            if let Some(platform) = name.map_or(declared_for_file, |name| declared(&name)) {
                return Winner::Supported(platform, None);
            }
            if of_file.0 == Winner::Nobody {
                return Winner::Nobody;
            }
            let session = segment.command().and_then(|_| sessions.get(&segment.device()));
            let (winner, strength) = Winner::of(session.unwrap_or(own));
            // A nameless snippet with weak signs is of the kind that the rest of its file is.
            let is_weak = strength == Strength::None || name.is_none() && strength <= Strength::Family;
            if is_weak { of_file.0 } else { winner }
        };
        self.scored().map(winner).collect()
    }

    fn read_segments(&self, declared: Declared<'_>, unread: &mut Option<(&'static str, Option<Text>)>) -> Claim {
        let winners = self.winners(declared);
        let won_by = |winner: Winner| -> Vec<Segment<'d>> {
            let judged = self.segments.iter().zip(&winners);
            judged.filter(|(_, own)| **own == winner).map(|(segment, _)| *segment).collect()
        };
        let (mut all, mut done) = (Claim::default(), vec![Winner::Nobody]);
        for winner in winners.iter().copied() {
            if done.contains(&winner) {
                continue;
            }
            done.push(winner);
            match winner {
                Winner::Supported(platform, rival) => {
                    let Reader::Segments(read) = descriptor(platform).reader else { continue };
                    let Claim { fragments, lines } = read(self.document, &won_by(winner));
                    all.fragments.extend(fragments.into_iter().map(|fragment| fragment.also_fitting(rival)));
                    all.lines.extend(lines);
                }
                Winner::Unsupported(label) => {
                    let name =
                        won_by(winner).iter().flat_map(|segment| segment.lines).find_map(unsupported::device_name);
                    unread.get_or_insert((label, name));
                }
                Winner::Nobody => {}
            }
        }
        all
    }
}
