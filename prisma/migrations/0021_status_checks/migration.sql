-- lib/db/checked-columns.ts names the list that each of these follows.
-- NOT VALID checks every later write, and skips the scan of existing rows, which would lock a large table for long.

ALTER TABLE "app_user" ADD CONSTRAINT "app_user_role_check"
    CHECK ("role" = ANY ('{viewer,operator,admin}')) NOT VALID;
ALTER TABLE "api_token" ADD CONSTRAINT "api_token_role_check"
    CHECK ("role" = ANY ('{viewer,operator,admin}')) NOT VALID;
ALTER TABLE "access_link" ADD CONSTRAINT "access_link_purpose_check"
    CHECK ("purpose" = ANY ('{set-up,password,sign-in}')) NOT VALID;
ALTER TABLE "alert_channel" ADD CONSTRAINT "alert_channel_format_check"
    CHECK ("format" = ANY ('{slack,webhook}')) NOT VALID;
ALTER TABLE "alert_delivery" ADD CONSTRAINT "alert_delivery_status_check"
    CHECK ("status" = ANY ('{PENDING,DELIVERED,FAILED}')) NOT VALID;
ALTER TABLE "schedule" ADD CONSTRAINT "schedule_last_result_check"
    CHECK ("last_result" = ANY ('{starting,started,overlapped,missed,refused}')) NOT VALID;
ALTER TABLE "deployment" ADD CONSTRAINT "deployment_status_check"
    CHECK ("status" = ANY ('{RUNNING,HELD,PAUSED,PROMOTED,ROLLED_BACK}')) NOT VALID;
ALTER TABLE "recovery" ADD CONSTRAINT "recovery_status_check"
    CHECK ("status" = ANY ('{RUNNING,PAUSED,DONE,ABORTED}')) NOT VALID;

ALTER TABLE "run"
    ADD CONSTRAINT "run_status_check"
        CHECK ("status" = ANY ('{RUNNING,SUCCEEDED,FAILED,RESOLVED,SUPERSEDED,CANCELLED,UNDONE}')) NOT VALID,
    ADD CONSTRAINT "run_first_outcome_check"
        CHECK ("first_outcome" = ANY ('{RUNNING,SUCCEEDED,FAILED,RESOLVED,SUPERSEDED,CANCELLED,UNDONE}')) NOT VALID,
    ADD CONSTRAINT "run_phase_check" CHECK ("phase" = ANY ('{forward,undo}')) NOT VALID,
    ADD CONSTRAINT "run_effect_check" CHECK ("effect" = ANY ('{none,unknown,applied}')) NOT VALID;

ALTER TABLE "recovery_item" ADD CONSTRAINT "recovery_item_state_check"
    CHECK ("state" = ANY ('{queued,after_children,issued,passed,succeeded,relapsed,failed,skipped}')) NOT VALID;
