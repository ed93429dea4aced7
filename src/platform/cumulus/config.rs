//! NVUE's limit on ports, and its way of turning a feature on, over the shared tree of settings.

use crate::base::error::{Error, Result};
use crate::model::{Fact, MAX_PORTS, TOO_MANY_PORTS};
use crate::syntax::tree::{End, Place, Settings, Statement};

pub fn settings<'s>(statements: impl IntoIterator<Item = &'s Statement>) -> Result<Settings> {
    let mut settings = Settings::default();
    for statement in statements {
        settings.apply(statement)?;
        if statement.end == End::TooMany || statement.is_in("interface") && settings.count("interface") > MAX_PORTS {
            return Err(Error::on_line(statement.at.path, statement.at.line, TOO_MANY_PORTS));
        }
    }
    Ok(settings)
}

/// Reads a setting that is `on` or `off`.
pub fn is_on(setting: Place<'_>, default: bool) -> Fact<bool> {
    setting.or_default(|word| Some(word == "on"), default)
}

/// Any setting of a feature turns it on, unless one says otherwise.
pub fn is_enabled(feature: Place<'_>) -> Fact<bool> {
    match feature.line() {
        Some(at) => feature.whole().child("enable").or(|word| Some(word == "on"), Fact::Known(true, at)),
        None => feature.absence.map(|()| false),
    }
}
