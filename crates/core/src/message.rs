//! Text for a user that may name options. Each front spells an option in its own way.

use std::fmt;
use std::ops::{Deref, Range};

use serde::{Deserialize, Serialize};

/// Text for a user, which remembers where it names an option.
///
/// As plain text it names options as the command line does, since that is also how a stored report names them. A front
/// with other names calls [`Message::spelled`]. Build one with [`message!`](crate::message!) and [`option`]:
/// `format!` keeps the words and forgets the options.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct Message {
    text: String,
    options: Vec<(Range<usize>, &'static str)>,
}

/// Joins texts, [`option`]s and other messages into one [`Message`].
#[macro_export]
macro_rules! message {
    ($($part:expr),+ $(,)?) => {
        $crate::Message::default()$(.and($part))+
    };
}

/// The name of an option, in snake case, such as `time_format`.
pub fn option(name: &'static str) -> Message {
    let text = format!("--{}", name.replace('_', "-"));
    Message {
        options: vec![(0..text.len(), name)],
        text,
    }
}

impl Message {
    #[must_use]
    pub fn and(mut self, more: impl Into<Self>) -> Self {
        let more = more.into();
        let shift = self.text.len();
        for (place, name) in more.options {
            self.options
                .push((place.start + shift..place.end + shift, name));
        }
        self.text.push_str(&more.text);
        self
    }

    /// The options that it names, in order.
    pub fn options(&self) -> impl Iterator<Item = &'static str> {
        self.options.iter().map(|(_, name)| *name)
    }

    /// The text, with each option as `spell` names it.
    pub fn spelled(&self, spell: impl Fn(&'static str) -> String) -> String {
        self.rewritten(str::to_owned, |name| spell(name).into())
            .text
    }

    /// The same message, with `new` wherever it named the option `old`.
    #[must_use]
    pub fn renaming(&self, old: &str, new: &'static str) -> Self {
        self.rewritten(str::to_owned, |name| {
            option(if name == old { new } else { name })
        })
    }

    /// The same message, with the words between its options changed.
    #[must_use]
    pub fn map_words(&self, change: impl Fn(&str) -> String) -> Self {
        self.rewritten(change, option)
    }

    fn rewritten(
        &self,
        words: impl Fn(&str) -> String,
        named: impl Fn(&'static str) -> Self,
    ) -> Self {
        let mut rewritten = Self::default();
        let mut done = 0;
        for (place, name) in &self.options {
            rewritten = rewritten
                .and(words(&self.text[done..place.start]))
                .and(named(name));
            done = place.end;
        }
        rewritten.and(words(&self.text[done..]))
    }
}

impl Deref for Message {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl fmt::Display for Message {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Self {
            text,
            options: Vec::new(),
        }
    }
}

impl From<&str> for Message {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<&String> for Message {
    fn from(text: &String) -> Self {
        text.clone().into()
    }
}

impl From<Message> for String {
    fn from(message: Message) -> Self {
        message.text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_front_spells_the_options_and_leaves_a_users_text_alone() {
        let inner = message!["\"--time-format\" is no time; give ", option("time_format")];
        let message = message![option("since"), ": ", inner];
        assert_eq!(
            &*message,
            "--since: \"--time-format\" is no time; give --time-format"
        );
        assert_eq!(
            message.spelled(|name| format!("`{name}`")),
            "`since`: \"--time-format\" is no time; give `time_format`"
        );
        assert_eq!(
            message
                .renaming("since", "until")
                .options()
                .collect::<Vec<_>>(),
            ["until", "time_format"]
        );
    }
}
