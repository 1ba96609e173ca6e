#!/usr/bin/env bash
# Create or update the Cloud Run job, its bucket and two service accounts. Needs gcloud, logged in as an owner.
set -euo pipefail

if [ $# != 3 ]; then
  echo "Usage: $0 PROJECT REGION WORKER_IMAGE" >&2
  exit 2
fi
project="$1" region="$2" image="$3"
job=bazaarghost-worker
bucket="$project-bazaarghost"
worker="bazaarghost-worker@$project.iam.gserviceaccount.com"
pipeline="bazaarghost-pipeline@$project.iam.gserviceaccount.com"
export CLOUDSDK_CORE_PROJECT="$project"
scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT

gcloud services enable run.googleapis.com storage.googleapis.com iam.googleapis.com
for account in "$worker" "$pipeline"; do
  gcloud iam service-accounts describe "$account" >/dev/null 2>&1 ||
    gcloud iam service-accounts create "${account%@*}"
done

# Without soft delete, or every copy of a growing file would be kept and billed for a week.
gcloud storage buckets describe "gs://$bucket" >/dev/null 2>&1 ||
  gcloud storage buckets create "gs://$bucket" --location "$region" \
    --uniform-bucket-level-access --public-access-prevention --soft-delete-duration 0
# The pipeline deletes a batch once it is read. This catches what a cancelled task writes after that.
echo '{"rule": [{"action": {"type": "Delete"}, "condition": {"age": 2}}]}' >"$scratch/lifecycle.json"
gcloud storage buckets update "gs://$bucket" --lifecycle-file "$scratch/lifecycle.json"
for account in "$worker" "$pipeline"; do
  gcloud storage buckets add-iam-policy-binding "gs://$bucket" \
    --member "serviceAccount:$account" --role roles/storage.objectUser >/dev/null
done

sed -e "s|@JOB@|$job|; s|@WORKER_ACCOUNT@|$worker|; s|@BUCKET@|$bucket|; s|@IMAGE@|$image|" \
  "$(dirname "$0")/job.yaml" >"$scratch/job.yaml"
gcloud run jobs replace "$scratch/job.yaml" --region "$region"
gcloud run jobs add-iam-policy-binding "$job" --region "$region" \
  --member "serviceAccount:$pipeline" --role roles/run.developer >/dev/null

echo "Give the pipeline this setting, and a key of $pipeline:"
echo "BAZAARGHOST_CLOUDRUN_JOB=projects/$project/locations/$region/jobs/$job"
