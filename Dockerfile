# The judging container: reads /data/input, writes /data/output/submission.csv, offline.
# Python 3.14, because ONNX Runtime has no build for 3.15.
FROM python:3.14-slim
WORKDIR /rukopys
COPY pyproject.toml requirements.txt README.md LICENSE ./
COPY src src
COPY scripts scripts
# PyPI's torch brings CUDA. Without a working GPU, pages are read on the CPU.
RUN pip install --no-cache-dir --constraint requirements.txt . timm torch
# Judging allows four hours. Arguments after the image's name override these.
ENTRYPOINT ["python", "scripts/04_infer.py", "--input", "/data/input", "--output", "/data/output/submission.csv", "--quality", "best", "--minutes", "220", "--exit-zero"]
