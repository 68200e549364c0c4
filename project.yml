title: spacy-icdchap
description: >-
  ICD coding of discharge summaries: chapter first, then codes, with evidence.
  To change a variable: spacy project run all . --vars.corpus mimic3 --vars.folder /data/mimic-iii

vars:
  name: icdchap_ch4
  version: 0.1.0
  config: default
  system: icd9cm
  # Chapter numbers between commas.
  chapters: "4"
  # bundled, mimic3, mimic4 or codiesp. MIMIC needs its folder.
  corpus: bundled
  folder: ""
  steps: 1000
  # The share of errors to allow on each side of the review band.
  error_rate: 0.05
  # full or smoke.
  paper_size: full
  # train or train+dev.
  codiesp_train: train
  gpu_id: -1

directories: [assets, configs, corpus, packages, training]

workflows:
  all: [convert, train, evaluate, package, install]
  paper: [convert, paper-tables]
  codiesp: [codiesp-convert, codiesp-train, codiesp-evaluate]
  codiesp-blood: [codiesp-convert, codiesp-blood-train, codiesp-blood-evaluate]
  bc5cdr: [bc5cdr-convert, bc5cdr-train, bc5cdr-evaluate]
  ship: [ship-icd10cm, ship-icd9cm]

commands:
  - name: convert
    help: Convert the notes to a corpus, split by patient
    script:
      - python -m spacy_icdchap corpus ${vars.corpus} corpus/${vars.corpus}-${vars.system} --system ${vars.system} --folder "${vars.folder}" --overwrite
    deps: [assets/notes]
    outputs: ["corpus/${vars.corpus}-${vars.system}"]

  - name: train
    help: Train the pipeline; the valid split chooses model-best
    script:
      - >-
        python -m spacy train configs/${vars.config}.cfg --output training/${vars.name} --gpu-id ${vars.gpu_id}
        --paths.train corpus/${vars.corpus}-${vars.system}/train --paths.dev corpus/${vars.corpus}-${vars.system}/valid
        --paths.expert_terms assets/expert_terms.tsv --icd.system ${vars.system} --icd.chapters [${vars.chapters}]
        --training.max_steps ${vars.steps} --components.chapter_entity_scorer.error_rate ${vars.error_rate}
    deps:
      - configs/${vars.config}.cfg
      - corpus/${vars.corpus}-${vars.system}
      - assets/expert_terms.tsv
      - spacy_icdchap/icd/tables
    outputs: ["training/${vars.name}/model-best"]

  - name: evaluate
    help: Score the test split, and write metrics.json and report.html
    script:
      - >-
        python -m spacy_icdchap evaluate corpus/${vars.corpus}-${vars.system} --model training/${vars.name}/model-best
        --trained-on corpus/${vars.corpus}-${vars.system} --output training/${vars.name}/report --overwrite
    deps: ["corpus/${vars.corpus}-${vars.system}", "training/${vars.name}/model-best"]
    outputs: ["training/${vars.name}/report"]

  - name: package
    help: Build the pipeline's wheel
    script:
      - python -m spacy_icdchap package training/${vars.name}/model-best packages --name ${vars.name} --version ${vars.version} --overwrite
    deps: ["training/${vars.name}/model-best"]
    outputs: ["packages/en_${vars.name}-${vars.version}-py3-none-any.whl"]

  - name: install
    help: Install the wheel into this Python
    script:
      - python -m pip install --quiet --no-index --no-deps --force-reinstall packages/en_${vars.name}-${vars.version}-py3-none-any.whl
    deps: ["packages/en_${vars.name}-${vars.version}-py3-none-any.whl"]

  - name: paper-tables
    help: Rebuild the paper's tables on the corpus
    script:
      - python -m spacy_icdchap.evaluation.paper corpus/${vars.corpus}-${vars.system} training/paper --${vars.paper_size} --overwrite
    deps: ["corpus/${vars.corpus}-${vars.system}", configs/paper_tables.cfg, assets/expert_terms.tsv]
    outputs: [training/paper]

  - name: codiesp-convert
    help: Read CodiEsp from ICDCHAP_DATA, or download and verify it
    script:
      - python -m spacy_icdchap corpus codiesp corpus/codiesp --train ${vars.codiesp_train} --valid 0.05 --overwrite
    outputs: [corpus/codiesp]

  - name: codiesp-train
    help: Train on CodiEsp's English text, without the inpatient rules
    script:
      - >-
        python -m spacy train configs/codiesp.cfg --output training/codiesp --gpu-id ${vars.gpu_id}
        --paths.train corpus/codiesp/train --paths.dev corpus/codiesp/valid
    deps: [configs/codiesp.cfg, corpus/codiesp, spacy_icdchap/icd/tables]
    outputs: [training/codiesp/model-best]

  - name: codiesp-evaluate
    help: Score CodiEsp's dev split; after train+dev, its test split if it is there
    script:
      - >-
        python -m spacy_icdchap evaluate corpus/codiesp --if-tested --model training/codiesp/model-best
        --trained-on corpus/codiesp --output training/codiesp/report --overwrite
    deps: [corpus/codiesp, training/codiesp/model-best]
    outputs: [training/codiesp/report]

  - name: codiesp-blood-train
    help: Train the ICD-10-CM blood chapter alone on CodiEsp
    script:
      - >-
        python -m spacy train configs/codiesp.cfg --output training/codiesp-blood --gpu-id ${vars.gpu_id}
        --paths.train corpus/codiesp/train --paths.dev corpus/codiesp/valid
        --paths.expert_terms assets/expert_terms.tsv --icd.chapters [3]
    deps: [configs/codiesp.cfg, corpus/codiesp, assets/expert_terms.tsv, spacy_icdchap/icd/tables]
    outputs: [training/codiesp-blood/model-best]

  - name: codiesp-blood-evaluate
    help: Score the blood chapter on CodiEsp's dev split
    script:
      - python -m spacy_icdchap evaluate corpus/codiesp --model training/codiesp-blood/model-best --output training/codiesp-blood/report --overwrite
    deps: [corpus/codiesp, training/codiesp-blood/model-best]
    outputs: [training/codiesp-blood/report]

  - name: bc5cdr-convert
    help: Read BC5CDR from ICDCHAP_DATA
    script:
      - python -m spacy_icdchap corpus bc5cdr corpus/bc5cdr --overwrite
    outputs: [corpus/bc5cdr]

  - name: bc5cdr-train
    help: Train a DISEASE recogniser
    script:
      - python -m spacy train configs/bc5cdr.cfg --output training/bc5cdr --gpu-id ${vars.gpu_id}
    deps: [configs/bc5cdr.cfg, corpus/bc5cdr]
    outputs: [training/bc5cdr/model-best]

  - name: bc5cdr-evaluate
    help: Score the recogniser
    script:
      - python -m spacy evaluate training/bc5cdr/model-best corpus/bc5cdr/test.spacy --output training/bc5cdr/metrics.json
    deps: [training/bc5cdr/model-best]
    outputs: [training/bc5cdr/metrics.json]

  - name: tables
    help: Compile the term, code and rule tables from the terminologies in ICDCHAP_DATA
    script:
      - python -m spacy_icdchap.compile

  - name: ship-icd10cm
    help: Rebuild the shipped ICD-10-CM pipeline from the bundled notes
    script:
      - python -m spacy_icdchap.training.shipping icd10cm

  - name: ship-icd9cm
    help: Rebuild the shipped ICD-9-CM pipeline from the bundled notes
    script:
      - python -m spacy_icdchap.training.shipping icd9cm
