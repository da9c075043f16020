## Text

audit-project-created = 创建了项目
audit-project-deleted = 删除了项目
audit-description-changed = 将描述改为：{ $description }
audit-project-trusted = 将项目标记为受信任
audit-project-confined = 恢复了对项目的隔离
audit-uploaded = 上传了 { $file }，版本号为 { $version }
audit-rolled-back = 切换到了版本 { $version }
audit-job-edited = 编辑了工作流 { $flow } 的作业 { $job }
audit-job-edits-dropped = 撤销了对工作流 { $flow } 的作业 { $job } 的编辑
audit-flow-locked = 锁定了工作流 { $flow }
audit-flow-unlocked = 解锁了工作流 { $flow }
audit-granted = 授予{ $kind ->
        [group] 用户组
       *[user] 用户
    } { $name } 权限 { $permissions }
audit-grant-removed = 移除了{ $kind ->
        [group] 用户组
       *[user] 用户
    } { $name } 的权限
audit-proxy-added = 添加了代理用户 { $name }
audit-proxy-removed = 移除了代理用户 { $name }
audit-data-source-set = 将数据源 { $name } 指向 { $url }
audit-data-source-set-with-user = 将数据源 { $name } 指向 { $url }，用户为 { $user }
audit-data-source-password = 修改了数据源 { $name } 的密码
audit-data-source-described = 将数据源 { $name } 的描述改为：{ $description }
audit-data-source-removed = 删除了数据源 { $name }
audit-data-source-granted = 将数据源 { $name } 授权给项目 { $project }
audit-data-source-revoked = 撤销了项目 { $project } 对数据源 { $name } 的授权
audit-secret-set = 设置了密钥 { $name }
audit-secret-removed = 删除了密钥 { $name }
audit-run-cancelled = 取消了工作流 { $flow } 的运行 { $run }
audit-run-paused = 暂停了工作流 { $flow } 的运行 { $run }
audit-run-resumed = 恢复了工作流 { $flow } 的运行 { $run }
audit-job-killed = 终止了工作流 { $flow } 的运行 { $run } 中的作业 { $job }
audit-job-declared-ended = 确认了工作流 { $flow } 的运行 { $run } 中的作业 { $job } 已经结束
audit-run-retried = 重试了工作流 { $flow } 的运行 { $run } 中失败的作业
audit-run-retry-confirmed = 确认重试工作流 { $flow } 的运行 { $run } 中失败的作业
audit-failure-dismissed = 忽略了工作流 { $flow } 的运行 { $run }（业务日期 { $date }）的失败：{ $note }
audit-failures-dismissed = 忽略了工作流 { $flow } 截至运行 { $run } 的 { $count } 次失败：{ $note }
audit-dismissed-at-upgrade = 升级时已超过 14 天
audit-backfill-started = 启动了工作流 { $flow } 的补数 { $id }，从 { $first_date } 到 { $last_date }
audit-backfill-controlled = { $control ->
        [pause] 暂停
        [resume] 恢复
       *[cancel] 取消
    }了工作流 { $flow } 的补数 { $id }
audit-schedule = { $change ->
        [created] 创建了
        [paused] 暂停了
        [resumed] 恢复了
        [removed] 删除了
        [made_trigger] 将 trigger 并入了
       *[changed] 修改了
    }工作流 { $flow } 的调度 { $id }：{ $timing }（时区 { $zone }）
audit-job-retried-now = 结束了工作流 { $flow } 的运行 { $run } 中作业 { $job } 的重试等待
audit-gates-accepted = 为工作流 { $flow } 的运行 { $run } 中的作业 { $job } 放行了 { $gates }
