//! Reads one line of strace's output. With `-xx` every text is in hexadecimal, so none can pass for syntax.

/// Calls that we follow. A `?` allows for those that an architecture lacks.
pub(crate) const FOLLOWED: &str = "execve,execveat,?open,openat,openat2,?creat,write,writev,pwrite64,pwritev,pwritev2,mmap,ioctl,fallocate,unshare,?unlink,unlinkat,?rmdir,?rename,?renameat,renameat2,?link,linkat,?symlink,symlinkat,?mkdir,mkdirat,truncate,chdir,connect,sendto,sendmsg,sendmmsg,clone,clone3,?fork,?vfork";
/// Calls that would move data, or answer for the kernel, unseen. They fail as on a kernel that lacks them, and
/// programs fall back on those that we follow.
pub(crate) const ABSENT: &str = "io_uring_setup,io_setup,copy_file_range,seccomp";
/// More such calls, which no kernel lacks. Node and others fall back only when told that these do not suit the file.
pub(crate) const UNSUITED: &str = "sendfile,?sendfile64,splice";

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Operand {
    Text(Vec<u8>),
    /// What a file descriptor stands for.
    Path(String),
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Line {
    pub pid: u32,
    /// The call's name, or `+++` for the end of a process or a thread.
    pub call: String,
    pub operands: Vec<Operand>,
    /// The rest: flags, numbers and the names of fields.
    pub flags: String,
    pub has_failed: bool,
    /// Whether strace left some of the data out.
    pub is_cut: bool,
}

fn unescape(escaped: &[u8]) -> Option<Vec<u8>> {
    let (escapes, rest) = escaped.as_chunks::<4>();
    let mut bytes = Vec::with_capacity(escapes.len());
    for escape in escapes {
        let [b'\\', b'x', high, low] = *escape else {
            return None;
        };
        bytes.push(hex_digit(high)? * 16 + hex_digit(low)?);
    }
    rest.is_empty().then_some(bytes)
}

fn hex_digit(byte: u8) -> Option<u8> {
    match byte {
        b'0'..=b'9' => Some(byte - b'0'),
        b'a'..=b'f' => Some(byte - b'a' + 10),
        _ => None,
    }
}

/// When another process cuts in on a call, strace ends the line there, and writes the rest on the next.
#[derive(Default)]
pub(crate) struct Joiner(Vec<u8>);

impl Joiner {
    /// The lines that are whole by now. `None` stands for one that cannot be read.
    pub fn push(&mut self, line: &[u8]) -> Vec<Option<Line>> {
        let mut whole = Vec::new();
        if !self.0.is_empty() && line.first().is_none_or(u8::is_ascii_digit) {
            whole.push(Line::parse(&std::mem::take(&mut self.0)));
        }
        let start = line.strip_suffix(b" <unfinished ...>\n");
        self.0.extend_from_slice(start.unwrap_or(line));
        if start.is_none() && !self.0.is_empty() {
            whole.push(Line::parse(&std::mem::take(&mut self.0)));
        }
        whole
    }
}

impl Line {
    pub fn parse(line: &[u8]) -> Option<Self> {
        let mut operands = Vec::new();
        let mut bare = String::new();
        let mut rest = line;
        while let Some((first, tail)) = rest.split_first() {
            let closer = match (first, tail.first()) {
                (b'"', _) => Some(b'"'),
                (b'<', Some(b'\\')) => Some(b'>'),
                _ => None,
            };
            let Some(closer) = closer else {
                bare.push(char::from(*first));
                rest = tail;
                continue;
            };
            let end = memchr::memchr(closer, tail)?;
            let bytes = unescape(&tail[..end]).unwrap_or_else(|| tail[..end].to_vec());
            operands.push(match closer {
                b'"' => Operand::Text(bytes),
                _ => Operand::Path(String::from_utf8_lossy(&bytes).into_owned()),
            });
            rest = &tail[end + 1..];
        }
        let (pid, bare) = bare.split_once(' ')?;
        let (call, flags) = bare.trim_start().split_once(['(', ' '])?;
        let has_failed = flags
            .rsplit_once(" = ")
            .is_some_and(|(_, result)| result.starts_with('-'));
        let is_cut = flags.contains("...") && !flags.contains("<unfinished ...>");
        Some(Self {
            pid: pid.parse().ok()?,
            call: call.to_owned(),
            operands,
            flags: flags.to_owned(),
            has_failed,
            is_cut,
        })
    }

    /// The id of the process or thread that a `clone` or a `fork` made. The call's own result is the id inside the
    /// sandbox, so strace must be asked to translate it.
    pub fn new_task(&self) -> Option<u32> {
        let (_, result) = self.flags.rsplit_once(" = ")?;
        let (_, translation) = result.split_once("/* ")?;
        translation.split_once(' ')?.0.parse().ok()
    }

    /// The bytes of disk that the call reserved, if it is one that does.
    pub fn reserved_bytes(&self) -> Option<u64> {
        if self.call != "fallocate" || self.has_failed {
            return None;
        }
        let (arguments, _) = self.flags.rsplit_once(')')?;
        let (_, length) = arguments.rsplit_once(", ")?;
        length.trim().parse().ok()
    }

    pub fn texts(&self) -> impl Iterator<Item = &[u8]> {
        self.operands.iter().filter_map(|operand| match operand {
            Operand::Text(bytes) => Some(bytes.as_slice()),
            Operand::Path(_) => None,
        })
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.operands.iter().filter_map(|operand| match operand {
            Operand::Path(path) => Some(path.as_str()),
            Operand::Text(_) => None,
        })
    }

    /// The address in the call, which is its first text or, after the data of `sendto`, its last.
    pub fn address(&self) -> Option<String> {
        let host = if self.call == "sendto" {
            self.texts().last()
        } else {
            self.texts().next()
        };
        let host = host.map(String::from_utf8_lossy);
        let port = self
            .flags
            .split_once("_port=htons(")
            .and_then(|(_, rest)| rest.split_once(')'));
        match (host?, port) {
            (host, Some((port, _))) if host.contains(':') => Some(format!("[{host}]:{port}")),
            (host, Some((port, _))) => Some(format!("{host}:{port}")),
            (path, None) => self
                .flags
                .contains("sun_path=")
                .then(|| format!("unix:{path}")),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_call_that_was_cut_in_on_keeps_its_result() {
        let mut joiner = Joiner::default();
        assert!(
            joiner
                .push(b"7 openat(AT_FDCWD, \"\\x61\", O_RDONLY <unfinished ...>\n")
                .is_empty()
        );
        assert!(
            joiner.push(b")     = -1 ENOENT (No such file or directory)\n")[0]
                .as_ref()
                .unwrap()
                .has_failed
        );
        joiner.push(b"7 write(1, \"\\x61\", 1 <unfinished ...>\n");
        assert_eq!(
            joiner
                .push(b"7 +++ killed by SIGKILL +++\n")
                .iter()
                .flatten()
                .count(),
            2
        );
    }

    fn escaped(bytes: &[u8]) -> String {
        bytes.iter().map(|byte| format!("\\x{byte:02x}")).collect()
    }

    #[test]
    fn an_address_is_read_with_its_port() {
        let line = format!(
            "7 connect(3<{}>, {{sa_family=AF_INET, sin_port=htons(53), sin_addr=inet_addr(\"{}\")}}, 16) = -1 ENETUNREACH (Network is unreachable)",
            escaped(b"socket:[1]"),
            escaped(b"192.0.2.1")
        );
        let line = Line::parse(line.as_bytes()).unwrap();
        assert_eq!(line.address().unwrap(), "192.0.2.1:53");
        assert!(line.has_failed);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 300,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn no_data_or_name_can_pass_for_syntax(
            name in "/[ -~]{1,20}",
            data in "[\"<>=(). \\\\x0-9\n-]{0,40}",
        ) {
            let escaped_name = escaped(name.as_bytes());
            let escaped_data = escaped(data.as_bytes());
            let line = format!("12    write(3<{escaped_name}>, \"{escaped_data}\", 9) = 9");
            let line = Line::parse(line.as_bytes()).unwrap();
            let operands = [Operand::Path(name), Operand::Text(data.into_bytes())];
            prop_assert_eq!(&line.operands, &operands);
            prop_assert!(line.call == "write" && !line.has_failed && !line.is_cut);
        }
    }
}
