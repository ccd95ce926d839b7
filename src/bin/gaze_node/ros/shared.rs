//! What the ROS thread and the worker both hold.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

#[derive(Default)]
pub struct Shared<T>(Arc<Mutex<T>>);

impl<T> Shared<T> {
    pub fn new(value: T) -> Self {
        Self(Arc::new(Mutex::new(value)))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `None` while the other thread has it.
    pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        self.0.try_lock().ok()
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> From<Arc<Mutex<T>>> for Shared<T> {
    fn from(value: Arc<Mutex<T>>) -> Self {
        Self(value)
    }
}

impl Shared<r2r::Clock> {
    /// In seconds; simulated if `use_sim_time` is set.
    pub fn now(&self) -> f64 {
        self.lock().get_now().unwrap_or_default().as_secs_f64()
    }
}
