# For the GitLab job.
debian curl
