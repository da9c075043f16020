//! The folders in which a run's jobs work. Each Unix user that it runs as has its own.

use std::fs::{self, File};
use std::os::unix::fs::lchown;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dagferry_engine::executor::{RunKey, WorkspaceFiles, WorkspaceSpec};
use dagferry_engine::{
    Archives, Digest, Error, Home, IoContext, Result, create_folder, sync_folder,
};
use dagferry_flows::{unpack, unpack_only};

use super::inventory::{Inventory, Owner, Parts, await_next_tick};
use super::leftovers::{copy_leftovers, remove_common_files};
use super::reuse::{self, Copies, ProjectCopy};
use super::run_folder::{self, PRIVATE, PROJECT, RunFolder, remove};
use super::swap;
use crate::keeper::Account;

const TRAVERSE_ONLY: u32 = 0o711;

#[derive(Clone)]
pub(super) struct Workspace {
    /// Private to the run and its user.
    pub(super) scratch: PathBuf,
    /// The root of the project's files.
    pub(super) project: PathBuf,
    pub(super) data: PathBuf,
    folder: RunFolder,
    /// The same user's folders in the runs that this one continues, newest first.
    earlier: Vec<(RunFolder, Option<Digest>)>,
    spec: WorkspaceSpec,
    copies: Arc<Copies>,
}

/// What a new workspace is filled from.
pub(super) struct Sources {
    archive: Digest,
    upload: File,
    /// The earlier runs that still have their files, newest first.
    earlier: Vec<EarlierFiles>,
}

struct EarlierFiles {
    folder: RunFolder,
    is_same_upload: bool,
    /// `None` if retention has removed it.
    upload: Option<File>,
}

impl Workspace {
    pub(super) fn new(
        home: &Home,
        copies: &Arc<Copies>,
        run: &RunKey,
        spec: &WorkspaceSpec,
    ) -> Self {
        let folder_of = |run| RunFolder::new(home, run, spec.user.clone());
        let folder = folder_of(run);
        let (project, data) = match &spec.files {
            WorkspaceFiles::Folder(folder) => (folder.clone(), folder.clone()),
            WorkspaceFiles::Archive(_) => {
                (folder.project(), home.data().join(folder.for_user(&spec.project.to_string())))
            }
        };
        let earlier = spec.continues.iter().map(|run| (folder_of(&run.key), run.archive.clone()));
        Self {
            scratch: folder.scratch(),
            project,
            data,
            folder,
            earlier: earlier.collect(),
            spec: spec.clone(),
            copies: Arc::clone(copies),
        }
    }

    /// The folders that its jobs may use. The outputs of a kept job may name files of an earlier run.
    pub(super) fn folders(&self) -> Vec<PathBuf> {
        let earlier = self.earlier.iter().map(|(folder, _)| folder.scratch());
        [self.scratch.clone(), self.data.clone()].into_iter().chain(earlier).collect()
    }

    pub(super) fn job_folder(&self) -> PathBuf {
        // `join` would leave a trailing slash for the root.
        self.project.components().chain(Path::new(&self.spec.folder).components()).collect()
    }

    pub(super) fn is_ready(&self) -> bool {
        self.scratch.exists()
    }

    /// No later run takes its files, since a process may go on using them.
    pub(super) fn keep_files(&self) {
        self.copies.withdraw(&self.folder.run);
    }

    /// Gives `None` if the project's folder is used in place, or the workspace is ready.
    pub(super) async fn sources(&self, archives: &Archives) -> Result<Option<Sources>> {
        let archive = match &self.spec.files {
            WorkspaceFiles::Archive(digest) if !self.is_ready() => digest,
            _ => return Ok(None),
        };
        let open = |digest| archives.open(self.spec.project, digest);
        let mut earlier = Vec::new();
        for (folder, old) in self.earlier.iter().filter(|(folder, _)| folder.project().is_dir()) {
            let upload = match old {
                Some(old) => match open(old).await {
                    Err(error) if error.is_transient() || old == archive => return Err(error),
                    opened => opened.ok(),
                },
                None => None,
            };
            let is_same_upload = old.as_ref() == Some(archive);
            earlier.push(EarlierFiles { folder: folder.clone(), is_same_upload, upload });
        }
        Ok(Some(Sources { archive: archive.clone(), upload: open(archive).await?, earlier }))
    }

    /// Makes the folders, whole or not at all.
    pub(super) fn prepare(&self, sources: Option<Sources>) -> Result<()> {
        if self.is_ready() {
            return Ok(());
        }
        let account = self.spec.user.as_deref().map(Account::other_than_ours).transpose();
        let owner = account.map_err(Error::Invalid)?.flatten().map(|user| (user.uid, user.gid));

        let run = &self.folder.run;
        create_folder(run, TRAVERSE_ONLY)?;
        let lock = run_folder::lock(run)?;
        if self.is_ready() {
            return Ok(());
        }
        let draft = self.folder.create_draft()?;
        let (mut reused, mut plain_copy_of) = (Parts::new(), None);
        if let Some(Sources { archive, upload, earlier }) = sources {
            create_folder(&self.data, PRIVATE)?;
            if let Some((user, group)) = owner {
                lchown(&self.data, Some(user), Some(group)).at(&self.data)?;
            }
            if earlier.is_empty() {
                reused = self.fill(&draft.join(PROJECT), &archive, upload, owner)?;
                plain_copy_of = Some(archive);
            } else {
                self.fill_as_continuation(&draft, upload, &earlier, owner)?;
            }
        }
        let inventory = Inventory::seal(&draft, owner, reused).at(&draft)?;
        if let Some((archive, inventory)) = plain_copy_of.zip(inventory.into_entry(PROJECT))
            && reuse::is_worthwhile(&inventory)
            && await_next_tick(&lock).at(run)?
        {
            // Before any job can start here, and so before one can withdraw it.
            let (folder, project) = (self.folder.clone(), self.spec.project);
            self.copies.add(ProjectCopy { folder, project, owner, archive, inventory });
        }
        fs::rename(&draft, &self.scratch).at(&self.scratch).inspect_err(|_| self.keep_files())?;
        sync_folder(run)
    }

    /// Gives the parts that came from a finished run.
    fn fill(&self, target: &Path, archive: &Digest, upload: File, owner: Owner) -> Result<Parts> {
        let Some((copy, _lock)) = self.copies.take(self.spec.project, owner, archive) else {
            return Ok(unpack(upload, target).map(|()| Parts::new())?);
        };
        let all = copy.inventory.leaves();
        let parts = copy.move_into(target)?;
        if parts.values().map(Inventory::leaves).sum::<usize>() < all {
            let is_here =
                |path: &Path| path.ancestors().any(|part| parts.contains_key(&target.join(part)));
            unpack_only(upload, target, |path| !is_here(path))?;
        }
        Ok(parts)
    }

    /// Copies the newest earlier folder, except for the files that a new upload has changed.
    fn fill_as_continuation(
        &self,
        draft: &Path,
        upload: File,
        earlier: &[EarlierFiles],
        owner: Owner,
    ) -> Result<()> {
        for EarlierFiles { folder, upload, .. } in earlier {
            self.copies.withdraw(&folder.run);
            let _lock = run_folder::lock(&folder.run)?;
            swap::put_back(folder)?;
            upload.iter().try_for_each(|upload| reuse::restore(folder, upload, owner))?;
        }
        let (newest, project, old_files) = (&earlier[0], draft.join(PROJECT), draft.join("old"));
        if !newest.is_same_upload {
            unpack(upload, &project)?;
            // A file that the new upload no longer has must not come back.
            newest.upload.iter().try_for_each(|old_upload| unpack(old_upload, &old_files))?;
            remove_common_files(&project, &old_files).at(&project)?;
        }
        let source = newest.folder.project();
        copy_leftovers(&source, &project, &old_files).at(&source)?;
        remove(&old_files)
    }
}
