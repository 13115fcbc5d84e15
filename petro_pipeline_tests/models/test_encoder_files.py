import huggingface_hub
import pytest

from petro_pipeline.models.encoder.files import find_encoder
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.study.settings import Encoder

FILES = ["config.json", "model.safetensors", "vocab.json", "merges.txt"]


@pytest.mark.parametrize("lacking", FILES)
def test_a_download_that_stopped_part_way_is_finished_and_then_left_alone(tmp_path, monkeypatch, lacking):
    (snapshot := tmp_path / "commit").mkdir()
    for name in set(FILES) - {lacking}:
        (snapshot / name).touch()
    downloads = []

    def hub(name, local_files_only=False, **options):
        if not local_files_only:
            downloads.append(name)
            (snapshot / lacking).touch()
        return str(snapshot)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", hub)
    assert [find_encoder(Encoder(name="a/b"), tmp_path, tmp_path).revision for _ in range(2)] == ["a/b@commit"] * 2
    assert downloads == ["a/b"]


def test_a_folder_that_lacks_a_file_is_told_which(tmp_path):
    for name in FILES[:3]:
        (tmp_path / name).touch()
    with pytest.raises(PetroError, match="lacks merges.txt"):
        find_encoder(Encoder(name=str(tmp_path)), tmp_path, tmp_path)
