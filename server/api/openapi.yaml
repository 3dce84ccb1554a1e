# The routes and replies. openapi.c adds the version, and a schema for each kind's spec.
openapi: 3.1.0
info:
  title: gpusimd
  description: A simulation server for a shared GPU. Integers and reals in a spec may also be written as strings.
security: [{token: []}, {}]

paths:
  /v1/jobs:
    post:
      operationId: submitJob
      summary: Submit a job or a sweep
      parameters:
        - &wait {$ref: '#/components/parameters/wait'}
        - name: Idempotency-Key
          in: header
          description: Repeating it gives the first job again, or 409 if the body differs.
          schema: {type: string, minLength: 1, maxLength: 255}
      requestBody: &spec
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Spec'}}}
      responses:
        '200':
          description: The job, which has ended within the wait.
          headers: &location {Location: {schema: {type: string}}}
          content: &job {application/json: {schema: {$ref: '#/components/schemas/Job'}}}
        '202': {description: 'The job, which is on disk.', headers: *location, content: *job}
        default: &problem {$ref: '#/components/responses/Problem'}
    get:
      operationId: listJobs
      summary: List jobs, newest first
      parameters:
        - {name: state, in: query, schema: &state {$ref: '#/components/schemas/State'}}
        - {name: kind, in: query, schema: &kind {$ref: '#/components/schemas/KindName'}}
        - {name: user, in: query, schema: &text {type: string}}
        - name: name
          in: query
          description: Part of the name, in any letter case. Only jobs that the caller may read are found by it.
          schema: *text
        - name: parent
          in: query
          description: Only this sweep's children; or with none, only jobs that are no sweep's children.
          schema: {anyOf: [&id {type: integer, minimum: 1}, {const: none}]}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 100}}
        - {name: before, in: query, description: Only ids below this., schema: *id}
      responses:
        '200':
          description: Another user's job has only its ids, user, kind, state, progress and times.
          content: {application/json: {schema: {$ref: '#/components/schemas/JobList'}}}
        default: *problem
  /v1/jobs/{id}:
    parameters: [&path_id {name: id, in: path, required: true, schema: *id}]
    get:
      operationId: getJob
      summary: Read a job
      parameters: [*wait]
      responses: {'200': {description: The job., content: *job}, default: *problem}
    delete:
      operationId: deleteJob
      summary: Delete an ended job and its files
      responses: &deleted {'204': {description: Deleted.}, default: *problem}
  /v1/jobs/{id}/cancel:
    parameters: [*path_id]
    post:
      operationId: cancelJob
      summary: Stop a job
      responses: {'200': {description: The job; unchanged if it had ended., content: *job}, default: *problem}
  /v1/jobs/{id}/pin:
    parameters: [*path_id]
    post:
      operationId: pinJob
      summary: Keep a job and its inputs from being deleted
      responses: &pinned {'200': {description: The job., content: *job}, default: *problem}
  /v1/jobs/{id}/unpin:
    parameters: [*path_id]
    post: {operationId: unpinJob, summary: Let a job be deleted again, responses: *pinned}
  /v1/jobs/{id}/export:
    parameters: [*path_id]
    get:
      operationId: exportJob
      summary: Give an ended job's spec as a spec file for any server
      responses:
        '200':
          description: The spec names each input as "@" and its path.
          content: {application/json: {schema: {$ref: '#/components/schemas/Export'}}}
        default: *problem
  /v1/jobs/{id}/files/{name}:
    parameters: [*path_id, &path_name {name: name, in: path, required: true, schema: *text}]
    get:
      operationId: getFile
      summary: Download an output file
      parameters: &range [{name: Range, in: header, description: One range of bytes., schema: *text}]
      responses: &file
        '200': {description: The file., content: {'*/*': {}}}
        '206': {description: Part of it., content: {'*/*': {}}}
        default: *problem
  /v1/uploads:
    post:
      operationId: upload
      summary: Upload a file for specs to name
      requestBody: {required: true, content: {application/octet-stream: {}}}
      responses:
        '201':
          description: 'A spec names it as {"upload": ID}.'
          headers: *location
          content: {application/json: {schema: {$ref: '#/components/schemas/NewUpload'}}}
        default: *problem
    get:
      operationId: listUploads
      summary: List uploads
      responses:
        '200':
          description: The caller's latest 10,000, or everyone's for an administrator.
          content: {application/json: {schema: {$ref: '#/components/schemas/UploadList'}}}
        default: *problem
  /v1/uploads/{id}:
    parameters: [*path_id]
    get: {operationId: getUpload, summary: Download an upload, parameters: *range, responses: *file}
    delete: {operationId: deleteUpload, summary: Delete an upload that no job names, responses: *deleted}
  /v1/validate:
    post:
      operationId: validateSpec
      summary: Check a spec and its files, and run nothing
      parameters: [*wait]
      requestBody: *spec
      responses:
        '200':
          description: The estimates are null while another job's file is awaited.
          content: {application/json: {schema: {$ref: '#/components/schemas/Estimate'}}}
        default: *problem
  /v1/kinds:
    get:
      operationId: listKinds
      summary: Describe the kinds of job
      responses:
        '200':
          description: Each kind's keys, result, files and examples.
          content: {application/json: {schema: {$ref: '#/components/schemas/KindList'}}}
        default: *problem
  /v1/events:
    get:
      operationId: followEvents
      summary: Follow jobs' states and progress
      parameters:
        - {name: job, in: query, description: 'Only this job, from its present state to its end.', schema: *id}
      responses:
        '200':
          description: Events named `state` and `progress`, whose data is an Event.
          content: {text/event-stream: {}}
        default: *problem
  /v1/whoami:
    get:
      operationId: getCaller
      summary: Say who the caller is
      responses:
        '200':
          description: The user's name, and whether they are an administrator.
          content: {application/json: {schema: {$ref: '#/components/schemas/Caller'}}}
        default: *problem
  /v1/usage:
    get:
      operationId: getUsage
      summary: Say what each user has used
      parameters:
        - {name: since, in: query, description: 'The first day, in UTC.', schema: &date {type: string, format: date}}
        - {name: until, in: query, description: The last day., schema: *date}
      responses:
        '200':
          description: The caller's row, or everyone's for an administrator.
          content: {application/json: {schema: {$ref: '#/components/schemas/Usage'}}}
        default: *problem
  /v1/tokens:
    post:
      operationId: createToken
      summary: Make a token
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                user: *text
                label: {type: string, maxLength: 200}
                days: {type: number, exclusiveMinimum: 0, maximum: 36500, description: Until it expires.}
      responses:
        '201':
          description: Only this reply has the secret.
          content: {application/json: {schema: {$ref: '#/components/schemas/Token'}}}
        default: *problem
    get:
      operationId: listTokens
      summary: List tokens
      responses:
        '200':
          description: The caller's, or everyone's for an administrator.
          content: {application/json: {schema: {$ref: '#/components/schemas/TokenList'}}}
        default: *problem
  /v1/tokens/{id}:
    parameters: [*path_id]
    delete: {operationId: revokeToken, summary: Revoke a token, responses: *deleted}
  /v1/pause:
    post:
      operationId: pause
      summary: Park the running jobs and free the GPUs (administrators)
      responses: &switched
        '200':
          description: The daemon's state.
          content: {application/json: {schema: {$ref: '#/components/schemas/Health'}}}
        default: *problem
  /v1/resume:
    post: {operationId: resume, summary: Go on after a pause (administrators), responses: *switched}
  /v1/backup:
    post:
      operationId: createBackup
      summary: Copy the state directory as it is now, in place of the last such copy (administrators)
      responses:
        '201':
          description: The copy's folder on the server.
          content: {application/json: {schema: {type: object, required: [path], properties: {path: *text}}}}
        default: *problem
    delete: {operationId: deleteBackup, summary: Delete that copy (administrators), responses: *deleted}
  /status:
    get:
      operationId: getStatus
      summary: Describe the daemon, its devices and its queue
      security: []
      responses:
        '200': {description: The status., content: {application/json: {schema: {$ref: '#/components/schemas/Status'}}}}
        default: *problem
  /healthz:
    get:
      operationId: getHealth
      summary: Say whether every device can run work; 503 if not
      security: []
      responses: *switched
  /metrics:
    get:
      operationId: getMetrics
      summary: Give the metrics for Prometheus
      security: []
      responses: {'200': {description: The metrics., content: {text/plain: {}}}, default: *problem}
  /openapi.json:
    get:
      operationId: getOpenApi
      summary: Give this document
      security: []
      responses: {'200': {description: The document., content: {application/json: {}}}, default: *problem}
  /:
    get:
      operationId: getDashboard
      summary: Give the dashboard's page
      security: []
      responses: {'200': {description: The page., content: {text/html: {}}}, default: *problem}
  /dashboard/{name}:
    parameters: [*path_name]
    get:
      operationId: getDashboardFile
      summary: Give one of the dashboard's files
      security: []
      responses: {'200': {description: The file., content: {'*/*': {}}}, default: *problem}

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: 'Not needed on the Unix socket, on a personal daemon, or with `--auth none`.'}
  parameters:
    wait:
      name: wait
      in: query
      description: Seconds to wait for the job's end.
      schema: {type: number, minimum: 0, maximum: 3600}
  responses:
    Problem:
      description: A refusal, as in RFC 9457.
      content: {application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}}

  schemas:
    # The daemon fills these three from its list of kinds.
    Spec: {oneOf: []}
    Result: {anyOf: []}
    KindName: {type: string, enum: []}
    State: {type: string, enum: [queued, running, done, failed, cancelled]}
    Problem:
      type: object
      required: [title, status, code, detail, field]
      properties:
        title: *text
        status: &integer {type: integer}
        code: *text
        detail: *text
        field: {type: [string, 'null'], description: The spec's top-level key at fault.}
    JobSummary:
      type: object
      required: &summary_keys
        [id, kind, name, user, state, progress, attempts, version, submitted_at, started_at, finished_at,
         device, warnings, error, files, timings, work, parent, children, slurm, waiting, interim, swept, pinned, bytes]
      properties: &summary
        id: *id
        kind: *kind
        name: &maybe_text {type: [string, 'null']}
        user: *text
        state: *state
        progress: &fraction {type: number, minimum: 0, maximum: 1}
        attempts: *integer
        version: *text
        submitted_at: &time {type: string, format: date-time}
        started_at: &maybe_time {type: [string, 'null'], format: date-time}
        finished_at: *maybe_time
        device:
          type: [object, 'null']
          required: [backend, name, index, stream]
          properties: {backend: &backend {enum: [cuda, cpu]}, name: *maybe_text, index: *integer, stream: *integer}
        slurm:
          type: [object, 'null']
          required: [id, node, reason]
          properties: {id: *maybe_text, node: *maybe_text, reason: *maybe_text}
        warnings:
          type: array
          items: &remark {type: object, required: [code, detail], properties: {code: *text, detail: *text}}
        error: &error {<<: *remark, type: [object, 'null']}
        waiting: {<<: *error, description: Why a queued job has not started.}
        interim:
          type: [object, 'null']
          description: What an unfinished job has found so far, for a kind that reports it.
          additionalProperties: {type: number}
        files:
          type: array
          items: {type: object, required: [name, bytes], properties: {name: *text, bytes: *integer}}
        timings:
          type: [object, 'null']
          required: [queued_ms, setup_ms, compute_ms, output_ms, total_ms]
          properties:
            {queued_ms: &number {type: number}, setup_ms: *number, compute_ms: *number, output_ms: *number,
             total_ms: *number}
        work:
          type: [object, 'null']
          required: [unit, count, per_second]
          properties: {unit: *text, count: *number, per_second: &maybe_number {type: [number, 'null']}}
        parent: &maybe_integer {type: [integer, 'null']}
        swept: {type: [object, 'null'], description: "A child's values of the swept keys, and any `replicate`. Long ones are cut."}
        pinned: {type: [boolean, 'null']}
        bytes: {type: [integer, 'null'], description: "Of its output files, with a sweep's children's."}
        children:
          type: [object, 'null']
          required: [count, done, failed, cancelled]
          properties: {count: *integer, done: *integer, failed: *integer, cancelled: *integer}
    Job:
      type: object
      required: [submitted, spec, result]
      allOf: [{required: *summary_keys}]
      properties:
        <<: *summary
        submitted: {type: [object, 'null'], description: 'As it was given, with the drawn seed: the one to change and run again.'}
        spec: {type: object, description: 'With its defaults filled in; submitted again, it gives the same result.'}
        result: {anyOf: [{$ref: '#/components/schemas/Result'}, {type: 'null'}], description: Its keys depend on the kind.}
    JobList:
      type: object
      required: [jobs]
      properties: {jobs: {type: array, items: {$ref: '#/components/schemas/JobSummary'}}}
    Event:
      type: object
      required: [id, kind, user, state, progress, attempts, parent, error]
      properties:
        {id: *id, kind: *kind, user: *text, state: *state, progress: *fraction, attempts: *integer,
         parent: *maybe_integer, error: *error}
    Estimate:
      type: object
      required: [spec, memory_bytes, output_bytes]
      properties: {spec: &object {type: object}, memory_bytes: *maybe_integer, output_bytes: *maybe_integer, children: *integer}
    NewUpload: {type: object, required: [upload, bytes, sha256], properties: {upload: *id, bytes: *integer, sha256: *text}}
    UploadList:
      type: object
      required: [uploads]
      properties:
        uploads:
          type: array
          items:
            type: object
            required: [id, user, bytes, used_at]
            properties: {id: *id, user: *text, bytes: *integer, used_at: *time}
    Token:
      type: object
      required: [id, user, label, created_at, expires_at, used_at]
      properties:
        {id: *id, user: *text, label: *maybe_text, created_at: *time, expires_at: *maybe_time, used_at: *maybe_time,
         token: *text}
    TokenList:
      type: object
      required: [tokens]
      properties: {tokens: {type: array, items: {$ref: '#/components/schemas/Token'}}}
    KindList:
      type: object
      required: [kinds]
      properties:
        kinds:
          type: array
          items:
            type: object
            required: [kind, description, schema, result, files, example, examples, sequels]
            properties:
              kind: *kind
              description: *text
              schema: {type: object, description: The JSON Schema of its spec.}
              result: {type: object, description: The JSON Schema of its result.}
              files:
                type: array
                items:
                  type: object
                  required: [name, media_type, description]
                  properties: {name: *text, media_type: *text, description: *text}
              example: *object
              examples:
                type: array
                items: {type: object, required: [title, spec], properties: {title: *text, spec: *object}}
              sequels: {type: array, items: {$ref: '#/components/schemas/Sequel'}}
    Sequel:
      type: object
      description: >-
        A way to begin a job from one of this kind's files. One of the same kind starts from the earlier job's
        `submitted`, and any other from nothing.
      required: [title, file, kind, key, unless, drops, copies, barred_by]
      properties:
        title: *text
        file: *text
        kind: *kind
        key: {type: string, description: 'The key that takes the file. It may be dotted, with * for every name in a map.'}
        unless: {type: [string, 'null'], description: An object that has this key does not take the file.}
        drops: {type: array, items: *text, description: Keys to leave out.}
        copies: {type: array, items: *text, description: Keys to take from the earlier job's `spec`.}
        barred_by:
          type: [string, 'null']
          description: A dotted key of the earlier job. The file will not do where that is there and not 0.
    Export:
      type: object
      required: [spec, inputs]
      properties:
        spec: *object
        inputs:
          type: array
          items: {type: object, required: [path, url], properties: {path: *text, url: *text}}
    Usage:
      type: object
      required: [users]
      properties:
        users:
          type: array
          items:
            type: object
            required: [user, jobs, device_seconds, disk_bytes]
            properties: {user: *text, jobs: *integer, device_seconds: *number, disk_bytes: *integer}
    Caller:
      type: object
      required: [user, admin]
      properties: {user: *text, admin: {type: boolean}}
    Health:
      type: object
      required: [state]
      properties:
        state: &daemon_state {enum: [ok, degraded, paused]}
        storage: &storage {type: [string, 'null'], description: 'Why no new job can be stored, or null.'}
    Status:
      type: object
      required: [version, uptime_s, state, jobs, users, recent, devices, no_gpu, storage, limits]
      properties:
        version: *text
        uptime_s: *integer
        state: *daemon_state
        jobs: {type: object, description: Counts by state., additionalProperties: *integer}
        users:
          type: array
          description: Those with jobs that have not ended.
          items:
            type: object
            required: [user, queued, running]
            properties: {user: *text, queued: *integer, running: *integer}
        recent:
          type: object
          description: What has been done in the last `seconds`.
          required: [seconds, jobs_ended, device_s]
          properties: {seconds: *integer, jobs_ended: *integer, device_s: *number}
        devices: {type: array, items: {$ref: '#/components/schemas/Device'}}
        no_gpu: {type: [string, 'null'], description: 'Why there is no GPU, or null.'}
        storage: *storage
        limits: {type: object, description: The settings that are numbers., additionalProperties: *maybe_number}
    Device:
      type: object
      required:
        [backend, name, index, state, healthy, reason, pid, restarts, streams, streams_busy, memory_total,
         memory_limit, memory_available, memory_reserved, memory_used, utilization, temperature_c, power_w,
         power_limit_w, compiler]
      properties:
        backend: *backend
        name: *maybe_text
        index: *integer
        state: {enum: [ready, starting, down]}
        healthy: {type: boolean}
        reason: *maybe_text
        pid: *maybe_integer
        restarts: *integer
        streams: *integer
        streams_busy: *integer
        memory_total: *integer
        memory_limit: *integer
        memory_available: *integer
        memory_reserved: *integer
        memory_used: *maybe_integer
        utilization: *maybe_number
        temperature_c: *maybe_number
        power_w: *maybe_number
        power_limit_w: *maybe_number
        compiler:
          description: What compiles a GPU's kernels for a job, or else why nothing does. Null until that is known.
          type: [object, 'null']
          required: [name, reason]
          properties:
            name: *maybe_text
            reason: *maybe_text
