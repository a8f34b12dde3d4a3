//! Runs jobs on one or several threads, and lets the caller interrupt them.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use rayon::prelude::*;

const POLL_INTERVAL: Duration = Duration::from_millis(100);
const ROWS_BETWEEN_CHECKS: usize = 1 << 17;

/// Why work ended early.
#[derive(Debug, PartialEq)]
pub enum Stop {
    Interrupted,
    OutOfMemory,
    NoThreads,
    /// A bootstrap drew only rows that weigh nothing.
    NoRows,
}

pub type Outcome<T> = Result<T, Stop>;

/// A job reports its work here, and learns when to give up.
pub struct Progress<'a> {
    rows: usize,
    interrupted: &'a dyn Fn() -> bool,
}

impl<'a> Progress<'a> {
    pub fn new(interrupted: &'a dyn Fn() -> bool) -> Self {
        Self {
            rows: 0,
            interrupted,
        }
    }

    #[inline]
    pub fn advance(&mut self, rows: usize) -> Outcome<()> {
        self.rows += rows;
        if self.rows >= ROWS_BETWEEN_CHECKS {
            self.rows = 0;
            if (self.interrupted)() {
                return Err(Stop::Interrupted);
            }
        }
        Ok(())
    }
}

/// Threads that live for one call, so that a forked child never waits on its parent's pool.
pub struct Workers<'a> {
    pool: Option<rayon::ThreadPool>,
    /// Only ever called on the thread that made the workers, where Python handles signals.
    interrupted: &'a dyn Fn() -> bool,
    polled: Cell<Instant>,
}

impl<'a> Workers<'a> {
    pub fn new(threads: usize, interrupted: &'a dyn Fn() -> bool) -> Outcome<Self> {
        let pool = (threads > 1)
            .then(|| rayon::ThreadPoolBuilder::new().num_threads(threads).build())
            .transpose()
            .map_err(|_| Stop::NoThreads)?;
        Ok(Self {
            pool,
            interrupted,
            polled: Cell::new(Instant::now()),
        })
    }

    pub fn count(&self) -> usize {
        self.pool
            .as_ref()
            .map_or(1, rayon::ThreadPool::current_num_threads)
    }

    /// The results of `job` for each item, in the items' order.
    pub fn map<I: Send, T: Send>(
        &self,
        items: impl IntoIterator<Item = I>,
        job: impl Fn(I, &mut Progress) -> Outcome<T> + Sync,
    ) -> Outcome<Vec<T>> {
        let Some(pool) = &self.pool else {
            let poll = || self.poll();
            let mut progress = Progress::new(&poll);
            let results = items
                .into_iter()
                .map(|item| job(item, &mut progress))
                .collect::<Outcome<_>>()?;
            return if self.poll() {
                Err(Stop::Interrupted)
            } else {
                Ok(results)
            };
        };
        let items: Vec<I> = items.into_iter().collect();
        let stop = AtomicBool::new(false);
        let stopped = || stop.load(Relaxed);
        let run = |item| match stopped() {
            true => Err(Stop::Interrupted),
            false => job(item, &mut Progress::new(&stopped)),
        };
        let (sender, receiver) = channel();
        pool.in_place_scope(|scope| {
            scope.spawn(move |_| {
                let results = items.into_par_iter().with_max_len(1).map(run).collect();
                sender
                    .send(results)
                    .expect("the caller waits for the results");
            });
            loop {
                if self.poll() {
                    stop.store(true, Relaxed);
                    return Err(Stop::Interrupted);
                }
                match receiver.recv_timeout(POLL_INTERVAL) {
                    Ok(results) => return results,
                    Err(RecvTimeoutError::Timeout) => {}
                    // A job panicked, and the scope passes that on.
                    Err(RecvTimeoutError::Disconnected) => return Err(Stop::Interrupted),
                }
            }
        })
    }

    fn poll(&self) -> bool {
        if self.polled.get().elapsed() < POLL_INTERVAL {
            return false;
        }
        let interrupted = (self.interrupted)();
        self.polled.set(Instant::now());
        interrupted
    }
}
