"""Fetching the report that the base branch's latest run kept as an artifact."""

import io
import json
import zipfile
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode
from urllib.request import Request, urlopen

_PAGE = 100
_MOST_PAGES = 10


@dataclass
class Artifacts:
    api: str
    repository: str
    token: str

    def latest_report(self, name: str, branch: str, this_run: str) -> bytes | None:
        for page in range(1, _MOST_PAGES + 1):
            query = urlencode({"name": name, "per_page": _PAGE, "page": page})
            listed = json.loads(self._get(f"?{query}"))["artifacts"]
            usable = [artifact for artifact in listed if _is_from(artifact, branch, this_run)]
            for artifact in sorted(usable, key=lambda artifact: str(artifact["created_at"]), reverse=True):
                with zipfile.ZipFile(io.BytesIO(self._get(f"/{int(artifact['id'])}/zip"))) as files:
                    if "report.json" in files.namelist():
                        return files.read("report.json")
            if len(listed) < _PAGE:
                break
        return None

    def _get(self, path: str) -> bytes:
        request = Request(f"{self.api}/repos/{self.repository}/actions/artifacts{path}")
        # A download is redirected to a storage host, which must not get the token.
        request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        with urlopen(request, timeout=120) as response:
            return bytes(response.read())


def _is_from(artifact: dict[str, Any], branch: str, this_run: str) -> bool:
    run = artifact.get("workflow_run") or {}
    # A fork's branch can be named `main` too.
    ours = run.get("head_repository_id") == run.get("repository_id")
    return ours and run.get("head_branch") == branch and str(run.get("id")) != this_run and not artifact["expired"]
