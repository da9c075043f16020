//! The odps suite.
