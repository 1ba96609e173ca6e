# The worker as a Cloud Run job. create.sh fills in the @NAMES@.
# For each execution the pipeline sets the task count, BATCH, PUBLISH_SECONDS and the worker's settings.
apiVersion: run.googleapis.com/v1
kind: Job
metadata:
  name: "@JOB@"
spec:
  template:
    spec:
      # No parallelism is set: Cloud Run refuses one above the task count, which may be 1.
      template:
        spec:
          serviceAccountName: "@WORKER_ACCOUNT@"
          maxRetries: 0 # The pipeline retries chunk by chunk.
          timeoutSeconds: 3600
          volumes:
            - name: batches
              csi:
                driver: gcsfuse.run.googleapis.com
                volumeAttributes:
                  bucketName: "@BUCKET@"
                  mountOptions: implicit-dirs=true,uid=10001,gid=10001
          containers:
            - image: "@IMAGE@"
              env:
                - name: SFOT_PREFETCH # Time spent waiting for a segment is billed here.
                  value: "2"
              resources:
                limits:
                  cpu: "1"
                  memory: 1Gi
              volumeMounts:
                - name: batches
                  mountPath: /batches
              command: [sh, -c]
              # A file reaches the bucket only when it is closed. So the worker writes to the task's own disk,
              # and that is copied over as it grows.
              args:
                - |
                  index=$CLOUD_RUN_TASK_INDEX
                  publish() { cp "$index.jsonl" "$index.log" "$BATCH/"; }
                  touch "$index.jsonl" "$index.log" && publish || exit 5
                  sfot run --chunks "$BATCH/tasks.jsonl" --shard "$index/$CLOUD_RUN_TASK_COUNT" \
                    --output "$index.jsonl" 2>"$index.log" &
                  worker=$!
                  trap 'kill $worker' TERM
                  while kill -0 $worker 2>/dev/null; do
                    timeout "$PUBLISH_SECONDS" tail -s 0.1 --pid=$worker -f /dev/null &
                    wait $!
                    cp -u "$index.jsonl" "$index.log" "$BATCH/"
                  done
                  wait $worker
                  status=$?
                  cat "$index.log" >&2
                  publish || exit 5
                  exit $status
