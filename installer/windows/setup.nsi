; package.py defines VERSION, STAGE, OUTPUT, MEGABYTES and COMPRESSOR.
; Exit codes: 0 done, 1 cancelled, 2 cannot be installed here, 3 LongSurv is running, 4 the self-test failed.
Target amd64-unicode
ManifestDPIAware true
RequestExecutionLevel user
SetCompressor ${COMPRESSOR}
AllowSkipFiles off

!include MUI2.nsh
!include WinVer.nsh

!define RUNTIME "$INSTDIR\longsurv-runtime"
!define UNINSTALLER "longsurv-runtime\uninstall.exe"
!define ENTRY "Software\Microsoft\Windows\CurrentVersion\Uninstall\LongSurv"
!define TYPE "Software\Classes\LongSurv.Project"
!define EXTENSION "Software\Classes\.longsurv"

Name "LongSurv"
BrandingText "LongSurv ${VERSION}"
OutFile "${OUTPUT}"
InstallDir "$LOCALAPPDATA\Programs\LongSurv"
InstallDirRegKey HKCU "${ENTRY}" "InstallLocation"
ShowInstDetails show

!define MUI_ICON "${STAGE}/longsurv-runtime/longsurv.ico"
!define MUI_UNICON "${MUI_ICON}"
!define MUI_FINISHPAGE_RUN
!define MUI_FINISHPAGE_RUN_FUNCTION OpenWindow
!insertmacro MUI_PAGE_DIRECTORY
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

!macro Fail code words
  MessageBox MB_ICONSTOP "${words}" /SD IDOK
  SetErrorLevel ${code}
  Abort
!macroend

; Windows lets nobody write to a program that is running.
!macro RefuseIfRunning folder
  ${If} ${FileExists} "${folder}\longsurv-runtime\python.exe"
    ClearErrors
    FileOpen $0 "${folder}\longsurv-runtime\python.exe" a
    ${If} ${Errors}
      !insertmacro Fail 3 "LongSurv is running. Close it, and try again."
    ${EndIf}
    FileClose $0
  ${EndIf}
!macroend

; _?= makes the uninstaller run in place, so that it can be waited for. It then cannot delete itself.
!macro RemoveEarlier folder
  ${If} ${FileExists} "${folder}\${UNINSTALLER}"
    DetailPrint "Removing the earlier version..."
    ExecWait '"${folder}\${UNINSTALLER}" /S _?=${folder}\longsurv-runtime'
    Delete "${folder}\${UNINSTALLER}"
    RMDir "${folder}\longsurv-runtime"
  ${EndIf}
!macroend

!macro TellWindows
  System::Call "shell32::SHChangeNotify(i 0x08000000, i 0, p 0, p 0)"
  SendMessage ${HWND_BROADCAST} ${WM_SETTINGCHANGE} 0 "STR:Environment" /TIMEOUT=1000
!macroend

Function .onInit
  ${IfNot} ${AtLeastBuild} 17763
    !insertmacro Fail 2 "LongSurv needs Windows 10, version 1809, or later."
  ${EndIf}
FunctionEnd

Function OpenWindow
  SetOutPath "$DOCUMENTS"
  Exec '"${RUNTIME}\pythonw.exe" -I "${RUNTIME}\window.py"'
FunctionEnd

Section
  AddSize 150000 ; for what is compiled
  ClearErrors
  CreateDirectory "$INSTDIR"
  GetTempFileName $0 "$INSTDIR"
  ${If} ${Errors}
    !insertmacro Fail 2 "You cannot write to $INSTDIR. Run the setup again, and choose another folder."
  ${EndIf}
  Delete $0

  ReadRegStr $1 HKCU "${ENTRY}" "InstallLocation"
  !insertmacro RefuseIfRunning $1
  !insertmacro RefuseIfRunning $INSTDIR
  !insertmacro RemoveEarlier $1
  !insertmacro RemoveEarlier $INSTDIR

  ; The way out comes first, so that an installation that is cut short can be removed.
  SetOutPath "${RUNTIME}"
  WriteUninstaller "$INSTDIR\${UNINSTALLER}"
  WriteRegStr HKCU "${ENTRY}" "DisplayName" "LongSurv"
  WriteRegStr HKCU "${ENTRY}" "DisplayVersion" "${VERSION}"
  WriteRegStr HKCU "${ENTRY}" "DisplayIcon" "${RUNTIME}\longsurv.ico"
  WriteRegStr HKCU "${ENTRY}" "InstallLocation" "$INSTDIR"
  WriteRegStr HKCU "${ENTRY}" "UninstallString" '"$INSTDIR\${UNINSTALLER}"'
  WriteRegStr HKCU "${ENTRY}" "QuietUninstallString" '"$INSTDIR\${UNINSTALLER}" /S'
  WriteRegDWORD HKCU "${ENTRY}" "EstimatedSize" ${MEGABYTES}000
  WriteRegDWORD HKCU "${ENTRY}" "NoModify" 1
  WriteRegDWORD HKCU "${ENTRY}" "NoRepair" 1

  DetailPrint "Unpacking..."
  SetDetailsPrint textonly
  File /r "${STAGE}/longsurv-runtime/*"
  SetDetailsPrint both

  ; nsExec hides the console.
  nsExec::ExecToLog '"${RUNTIME}\python.exe" -I "${RUNTIME}\prepare.py"'
  Pop $0
  ${If} $0 != 0
    !insertmacro Fail 4 "LongSurv does not work on this computer; the details say why. Remove it in Settings > Apps."
  ${EndIf}
  nsExec::ExecToLog '"${RUNTIME}\python.exe" -I "${RUNTIME}\user_path.py" add'
  Pop $0

  ; A shortcut starts in the current output folder.
  SetOutPath "$DOCUMENTS"
  CreateShortcut "$SMPROGRAMS\LongSurv.lnk" "${RUNTIME}\pythonw.exe" '-I "${RUNTIME}\window.py"' "${RUNTIME}\longsurv.ico"
  WriteRegStr HKCU "${EXTENSION}" "" "LongSurv.Project"
  WriteRegStr HKCU "${TYPE}" "" "LongSurv project"
  WriteRegStr HKCU "${TYPE}\Application" "ApplicationName" "LongSurv"
  WriteRegStr HKCU "${TYPE}\DefaultIcon" "" "${RUNTIME}\longsurv.ico"
  WriteRegStr HKCU "${TYPE}\shell\open\command" "" '"${RUNTIME}\pythonw.exe" -I "${RUNTIME}\window.py" "%1"'
  !insertmacro TellWindows
SectionEnd

Function un.onInit
  ; It starts as the uninstaller's own folder.
  GetFullPathName $INSTDIR "$INSTDIR\.."
FunctionEnd

Section Uninstall
  !insertmacro RefuseIfRunning $INSTDIR
  nsExec::Exec '"${RUNTIME}\python.exe" -I "${RUNTIME}\user_path.py" remove'
  Pop $0
  ReadRegStr $0 HKCU "${ENTRY}" "InstallLocation"
  ${If} $0 == $INSTDIR
    Delete "$SMPROGRAMS\LongSurv.lnk"
    DeleteRegKey HKCU "${EXTENSION}"
    DeleteRegKey HKCU "${TYPE}"
    DeleteRegKey HKCU "${ENTRY}"
  ${EndIf}

  ; File by file, so that anything of the user's stays.
  SetOutPath "$TEMP"
  SetDetailsPrint textonly
  Delete "$INSTDIR\${UNINSTALLER}"
  !include "${STAGE}/remove.nsh"
  ${If} $INSTDIR == "$LOCALAPPDATA\Programs\LongSurv"
    RMDir "$INSTDIR"
  ${EndIf}
  !insertmacro TellWindows
SectionEnd
